"""Models of store format 2, restated as today's so that they give the answers that they gave.

Format 2 saved no names or parameters, so those that it had are written out here. They must never follow the
families' defaults.
"""

from typing import Any

import numpy as np

from raykt.features.saving import ARRAY, Arrays

LEVELS = "skill_id", "difficulty_band", "item_id"
SEQUENCE_KINDS = "stage", "curve", "arrival", "route", "transfer", "pair"
TRAITS = "ability", "step", "last_answer"


def restate_features(catalog: dict[str, Any], old: Arrays, history: bool) -> tuple[dict[str, Any], Arrays]:
    """A `catalog.json` and its arrays, as `to_saved` would give them. `history` is `history_features`."""
    arrays: Arrays = {}

    def kept(array: np.ndarray) -> dict[str, str]:
        arrays[key := str(len(arrays))] = array
        return {ARRAY: key}

    def scale(name: str) -> dict[str, float] | None:
        return (
            dict(zip(("mean", "sd"), catalog["scales"][name], strict=True))
            if name in catalog["scales"]
            else None
        )

    sources = {"dialogue": catalog["rubric"], "aux": catalog["aux"]}
    intercept, slope = old["calibration"].tolist()
    families: dict[str, Any] = {
        "difficulty": {
            "effects": {level: kept(old[f"{level}.effect"]) for level in LEVELS},
            "item_information": kept(old["item_id.evidence"]),
            "intercept": intercept,
            "slope": slope,
            "item_variance": 0.5,
            "item_drift": None,
        },
        "stated_difficulty": {"scale": scale("difficulty")},
        "evidence": {
            "scales": {
                source: {name: scale(name) for name in names} for source, names in sources.items() if names
            },
            "keep": 0.95,
            "keep_in_skill": 0.8,
        },
    }
    if history:
        no_times = np.zeros(len(catalog["labels"]["item_id"]) + 1, np.float32)
        families["history"] = {
            "scopes": catalog["scopes"],
            "clock": catalog["typical_gap_s"]
            and {"typical_gap_s": catalog["typical_gap_s"], "short_gap_s": 0},
            "response_time": scale("response_time_s"),
            "usual_time": kept(old.get("item_id.time", no_times)),
            "residual_keeps": {"last": 0.0, "short": 0.5, "medium": 0.8, "long": 0.95},
            "pace_keeps": {"last": 0.0, "medium": 0.8},
            "gaps_give_pace": False,
            "ease_keep": 0.6,
            "fading_s": {"minutes": 120.0, "session": 1800.0, "days": 259200.0},
        }
        families["audience"] = {
            "means": {
                f"{level}.{trait}": kept(old[f"{level}.audience"][..., at])
                for level in ("skill_id", "item_id")
                for at, trait in enumerate(TRAITS)
            }
        }
        families["neighbours"] = {
            "recent_attempts": 16,
            "reach": {"close": 3.0, "wide": 20.0},
            "ridge": 2.0,
            "places_new_items": False,
        }
        families["sequence"] = {
            "keys": {kind: kept(old[f"{kind}.keys"]) for kind in SEQUENCE_KINDS},
            "effects": {kind: kept(old[f"{kind}.effect"]) for kind in SEQUENCE_KINDS},
            "most_tries": 10,
            "route_attempts": 8,
            "route_weight": 0.3,
            "pair_attempts": 16,
            "pair_decay": 0.93,
            "habit_ridge": 10.0,
        }
    else:
        families["plain"] = {}

    embedding = {level: old[f"{level}.embedding"] for level in ("skill_id", "item_id")}
    behaviour = (
        _behaviour_names(catalog)
        if history
        else ["plain.attempts", "plain.band_effect", "stated_difficulty.value"]
    )
    evidence, gate = _evidence_names(sources)
    described = {
        "vocabulary": {
            "labels": catalog["labels"],
            "embedding": {level: kept(rows) for level, rows in embedding.items()},
        },
        "families": families,
        "response_time": scale("response_time_s"),
        "names": {
            "behaviour": behaviour,
            "evidence": evidence,
            "gate": [*gate, behaviour[0]],
            "by_input": {},
            "usual_weights": {},
            "skill_embeddings": int(embedding["skill_id"].max()) + 1,
            "item_embeddings": int(embedding["item_id"].max()) + 1,
        },
    }
    return described, arrays


def restate_weights(weights: Arrays) -> Arrays:
    return {name.replace("scale_before.", "scale_behaviour."): each for name, each in weights.items()}


def _behaviour_names(catalog: dict[str, Any]) -> list[str]:
    counts = ["attempts", "rights", "wrongs", "right_streak", "wrong_streak", "ability", "recent_ease"]
    counts += [f"residual.{keep}" for keep in ("last", "short", "medium", "long")]
    counts += ["any_before", "attempts_since"]
    if catalog["typical_gap_s"] is not None:
        spans = "minutes", "session", "days"
        counts += [
            "seconds_since",
            *(f"{answers}.{span}" for span in spans for answers in ("rights", "wrongs")),
        ]
    if "response_time_s" in catalog["scales"]:
        counts += [f"pace.{answer}.{keep}" for answer in ("right", "wrong") for keep in ("last", "medium")]
    scopes = ["overall", *(scope.removesuffix("_id") for scope in catalog["scopes"])]
    return [
        *(f"history.{scope}.{count}" for scope in scopes for count in counts),
        *(f"difficulty.{name}" for name in ("logit", "skill_effect", "item_effect", "item_doubt")),
        *(f"audience.{level}.{trait}" for level in ("skill", "item") for trait in TRAITS),
        "stated_difficulty.value",
        *(f"neighbours.{reach}.{name}" for reach in ("close", "wide") for name in ("residual", "amount")),
        *(f"sequence.habit.{name}" for name in ("after_none", "after_wrong", "after_right", "here")),
        *(f"sequence.{kind}" for kind in SEQUENCE_KINDS),
    ]


def _evidence_names(sources: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """All, and the gate's. The plain models had zeros for the means, and their scalers hold them at zero."""
    names, gate = [], []
    for source, values in sources.items():
        latest, mean, in_skill = (
            [f"evidence.{source}.{value}.{view}" for value in values]
            for view in ("latest", "mean", "mean_in_skill")
        )
        amounts = [
            f"evidence.{source}.{name}" for name in ("amount", "amount_in_skill", "freshness") if values
        ]
        names += latest + mean + in_skill + amounts
        gate += mean + amounts
    return names, gate
