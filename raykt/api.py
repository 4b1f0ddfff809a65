"""The Python API: data frames in and out."""

import os
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from raykt import console
from raykt.config import Config, load_config
from raykt.errors import InputError
from raykt.ingest import Inputs
from raykt.mastery.service import mastery_frame
from raykt.predict import Served, open_model, predict
from raykt.store import File, Location, Term


class Model:
    """A trained model, held in memory. Get one from `raykt.load`."""

    def __init__(self, served: Served, config: Config) -> None:
        self._served, self._config = served, config
        self.run_id, self.name = served.run_id, served.model.name

    def predict(self, attempts: pd.DataFrame, dialogues: pd.DataFrame | None = None) -> pd.DataFrame:
        """`attempts` with `p`, `new_student`, `new_item` and `new_skill`. A blank `correct` is a question."""
        folder = Location(f"memory:///{uuid.uuid4().hex}")  # frames take the same road as files, in memory
        try:
            has_dialogues = dialogues is not None and len(dialogues) > 0
            inputs = Inputs(
                _as_files(attempts, folder / "attempts"),
                _as_files(dialogues, folder / "dialogues") if has_dialogues else [],
            )
            with console.quiet():
                table, _ = predict(self._served, inputs, self._config)
        finally:
            folder.delete()
        added = table.column_names[table.column_names.index("p") :]
        return attempts.assign(**{name: table[name].to_numpy() for name in added})

    def mastery(self, attempts: pd.DataFrame | None = None, at: datetime | str | None = None) -> pd.DataFrame:
        """The table of `mastery.parquet` at a time (by default the last attempt's), with further attempts."""
        folder = Location(f"memory:///{uuid.uuid4().hex}")
        try:
            files = _as_files(attempts, folder / "attempts") if attempts is not None and len(attempts) else []
            with console.quiet():
                return mastery_frame(self._served, self._config, files, at)
        finally:
            folder.delete()


def load(
    term: str,
    store: str | os.PathLike[str] | None = None,
    *,
    run: str | None = None,
    model: str | None = None,
    config: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Model:
    """The term's champion, or a named run and model. `config` is a file; `settings` has dotted keys."""
    flags = dict(settings or {}) | {"term": term, "store": store and os.fspath(store)}
    loaded = load_config(config, flags=flags)
    return Model(open_model(Term.of(loaded.store, loaded.term), run, model), loaded)


def _as_files(frame: pd.DataFrame, place: Location) -> list[File]:
    columns = {}
    for name, column in frame.items():
        try:
            columns[str(name)] = pa.array(column, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            if column.map(pd.api.types.is_list_like).any():  # Arrow's message would quote the dialogue
                raise InputError(
                    f"{place.name}: column {name} mixes types. Give each row the same."
                ) from None
            columns[str(name)] = pa.array(column.astype("string"))  # such as 0, 1 and ""
    file = Location(f"{place}.parquet")
    file.write_table(pa.table(columns))
    return file.files()
