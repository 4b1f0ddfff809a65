"""A run's `mastery.safetensors`: the arrays of its mastery model, and the rest as JSON in one more array."""

import hashlib
import json

import numpy as np
import pyarrow as pa
import safetensors.numpy

from raykt.errors import DamagedError, InputError
from raykt.mastery.dialogues import DialogueReading
from raykt.mastery.difficulty import TermDifficulty
from raykt.mastery.model import MasteryModel
from raykt.store import Location, Manifest, to_json

FILE = "mastery.safetensors"


def save_mastery(folder: Location, model: MasteryModel) -> None:
    difficulty, dialogues = model.difficulty, model.dialogues
    described = {
        "skills": difficulty.skills.to_pylist(),
        "items": difficulty.items.to_pylist(),
        "base": difficulty.base,
        "parameters": model.parameters,
        "item_power": model.item_power,
        "rubric": dialogues and dialogues.rubric,
        "data_ended_at": model.data_ended_at,
    }
    arrays = {
        "json": np.frombuffer(to_json(described), np.uint8),
        **{name: getattr(difficulty, name) for name in ("skill_ease", "item_ease", "skill_start")},
        **{f"by_skill.{name}": np.ascontiguousarray(each) for name, each in model.by_skill.items()},
        **{f"dialogues.{name}": getattr(dialogues, name) for name in ("usual", "sd", "weights") if dialogues},
    }
    (folder / FILE).write(safetensors.numpy.save(arrays | {"sha256": _digest(arrays)}))


def load_mastery(folder: Location) -> MasteryModel:
    try:
        arrays = safetensors.numpy.load((folder / FILE).read())
    except FileNotFoundError:
        raise DamagedError(f"{folder / FILE} is missing.") from None
    except safetensors.SafetensorError:
        arrays = {}
    if not np.array_equal(arrays.pop("sha256", []), _digest(arrays)):
        raise DamagedError(f"{folder / FILE} is cut or altered.")

    def section(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}

    described = json.loads(arrays["json"].tobytes())
    difficulty = TermDifficulty(
        skills=pa.array(described["skills"], pa.string()),
        items=pa.array(described["items"], pa.string()),
        base=described["base"],
        skill_ease=arrays["skill_ease"],
        item_ease=arrays["item_ease"],
        skill_start=arrays["skill_start"],
    )
    return MasteryModel(
        difficulty=difficulty,
        parameters=described["parameters"],
        by_skill=section("by_skill."),
        item_power=described["item_power"],
        dialogues=described["rubric"] and DialogueReading(described["rubric"], **section("dialogues.")),
        data_ended_at=described["data_ended_at"],
    )


def require_mastery(manifest: Manifest) -> None:
    if manifest["format"] < 3:
        raise InputError(
            f"Run {manifest['run_id']} was made by an earlier raykt, and has no mastery estimate. "
            f"Run `raykt pipeline --term {manifest['term']}`, and use the new run."
        )


def _digest(arrays: dict[str, np.ndarray]) -> np.ndarray:
    content = b"".join(name.encode() + arrays[name].tobytes() for name in sorted(arrays))
    return np.frombuffer(hashlib.sha256(content).digest(), np.uint8)
