"""The files of a run that must agree with another: its history, and the list of its students' hashes."""

import numpy as np
import pyarrow as pa
import safetensors.numpy

from raykt.errors import DamagedError
from raykt.forget.tables import only_rows, rows_of
from raykt.schema import student_hashes
from raykt.store import Location, read_history, replace_history, replace_model_file

STUDENTS = "students.safetensors"


def erase_from_history(run_folder: Location, student: str) -> None:
    history = read_history(run_folder)
    if history is None:
        return
    attempts, scores = history
    is_kept = ~rows_of(attempts, student)
    if scores is not None:
        scores = scores.filter(is_kept[scores["row"].to_numpy()])
        new_row = np.cumsum(is_kept) - 1
        scores = scores.set_column(
            scores.column_names.index("row"), "row", [new_row[scores["row"].to_numpy()]]
        )
    replace_history(run_folder, only_rows(attempts, is_kept), scores)


def lists_hash(file: Location, student: str) -> bool:
    return bool((_read_students(file)["hash"] == _hash_of(student)).any())


def erase_hash(models_folder: Location, student: str) -> None:
    arrays = _read_students(models_folder / STUDENTS)
    is_kept = arrays["hash"] != _hash_of(student)
    content = safetensors.numpy.save({name: array[is_kept] for name, array in arrays.items()})
    replace_model_file(models_folder, STUDENTS, content)


def _read_students(file: Location) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(file.read())
    except safetensors.SafetensorError:
        raise DamagedError(f"{file} is cut or altered.") from None


def _hash_of(student: str) -> np.uint64:
    return student_hashes(pa.table({"student_id": pa.array([student]).dictionary_encode()}))[0]
