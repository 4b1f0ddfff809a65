"""A data frame, read as a file is. It stays in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO, TYPE_CHECKING, Self

import pyarrow as pa

from raykt.errors import InputError
from raykt.store import File

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Frame(File):
    """Its `uri` is what messages and manifests call it."""

    table: pa.Table = field(repr=False, compare=False)  # it may hold children's words

    @classmethod
    def from_pandas(cls, frame: "pd.DataFrame", kind: str) -> Self:
        import pandas as pd

        name, columns = f"the {kind} data frame", {}
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"`{kind}` is a {type(frame).__name__}. Give a pandas data frame.")
        for label, column in frame.items():
            if str(label) in columns:
                raise InputError(f"{name} has two columns named `{label}`. Remove or rename one.")
            try:
                columns[str(label)] = pa.array(column, from_pandas=True)
            except (pa.ArrowException, OverflowError):
                if column.map(pd.api.types.is_list_like).any():  # Arrow's message would quote the dialogue
                    raise InputError(f"{name}: `{label}` mixes types. Give each row the same.") from None
                columns[str(label)] = pa.array(column.astype("string"))  # such as 0, 1 and ""
        table = pa.table(columns)
        return cls(name, table.nbytes, "", table)

    def files(self) -> list[File]:
        return [self]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """As Parquet, whose bytes are the same for frames of the same content."""
        import pyarrow.parquet as pq

        stream = BytesIO()
        pq.write_table(self.table.combine_chunks(), stream)
        stream.seek(0)
        yield stream
