"""A file's bytes or text, and what kind of file it is."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Literal, cast

import pyarrow as pa

from raykt.config.ingest import IngestConfig
from raykt.errors import InputError
from raykt.ingest.files.frame import Frame
from raykt.ingest.ledger import Reason
from raykt.store import File

MB = 2**20
TOO_LONG = Reason("longer than ingest.max_line_mb", "Shorten it, or raise that limit.")

Reject = Callable[[int, Reason], None]  # told of each row that cannot be read

_JSON_START = re.compile(r'^\s*(\[\s*)?\{\s*["}\']|\A\s*\[\s*[\[\]]', re.MULTILINE)
_UNMARKED_ENCODINGS = ["utf_8", "cp1252", "latin_1"]
_OTHER_FILES = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"\x28\xb5\x2f\xfd",
    b"BZh9",
    b"\xfd7zXZ",
    b"ARROW1",
    b"%PDF",
)


@dataclass(frozen=True)
class Source:
    file: File
    kind: Literal["frame", "parquet", "json", "text", "empty"]
    encoding: str
    line_limit: int

    @classmethod
    def of(cls, file: File, config: IngestConfig) -> "Source":
        limit = config.max_line_mb * MB
        if isinstance(file, Frame):
            return cls(file, "frame" if len(file.table) else "empty", "", limit)
        with _unzipped(file) as stream:
            head = stream.read(2**16)
            if head.startswith(b"PAR1"):
                return cls(file, "parquet", "", limit)
            encoding = config.encoding or json.detect_encoding(head)
            text = head.decode(encoding, "replace")
            if not head.startswith(_OTHER_FILES) and _ends_in_zeros(stream, encoding):
                raise InputError(
                    f"{file} ends in zero bytes, as a file does whose copy was cut short. Export it again."
                )
            stream.seek(len(head))
            if head.startswith(_OTHER_FILES) or text.count("\0") > 8:
                raise InputError(
                    f"{file} is a workbook, an archive or some other binary file. "
                    "Save it as CSV, JSON Lines or Parquet; gzip is the one compression that is read."
                )
            if not text.strip() and not stream.read(1):
                return cls(file, "empty", encoding, limit)
            # A comment may come first, but not a header: a table's cells may hold JSON.
            start = _JSON_START.search(text)
            if start and re.fullmatch(r"(\s*(//|#|```|\{).*\n)*\s*", text[: start.start()]):
                return cls(file, "json", encoding, limit)
            if encoding == "utf-8" and not config.encoding:
                stream.seek(0)
                encoding = _unmarked_encoding(stream)
            return cls(file, "text", encoding, limit)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with _unzipped(self.file) as stream:
            yield stream

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text, with every kind of line end as `\\n`."""
        with _unzipped(self.file) as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors="replace")

    def lines(self, reject: Reject) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, numbered from 1."""
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(self.line_limit + 1), ""), 1):
                if len(line) > self.line_limit:
                    reject(number, TOO_LONG)
                    finish_line(text, line)
                elif not line.isspace():
                    yield number, line

    def refuse(self, row: int, reason: Reason) -> None:
        """The `Reject` that ends the reading."""
        raise InputError(f"{self.file}, row {row}: {reason.text}. {reason.cure}")


def finish_line(text: IO[str], begun: str) -> None:
    while begun and not begun.endswith("\n"):
        begun = text.readline(MB)


def _ends_in_zeros(stream: IO[bytes], encoding: str) -> bool:
    """Whether the last character is a zero. UTF-16 has zero bytes in other characters too."""
    width = len("aa".encode(encoding)) - len("a".encode(encoding))
    if isinstance(stream, gzip.GzipFile):  # which would unpack it all twice, to seek from the end
        stream.seek(0)
        tail = b""
        while block := stream.read(MB):
            tail = (tail + block[-width:])[-width:]
    else:
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - width))
        tail = stream.read()
    return tail == bytes(width)


def _unmarked_encoding(stream: IO[bytes]) -> str:
    from charset_normalizer import from_bytes

    blocks = iter(lambda: stream.read(MB) + stream.readline(MB), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    # The first that fits, not the likeliest: on little text, valid UTF-8 can look like something else.
    fits = from_bytes(sample, cp_isolation=_UNMARKED_ENCODINGS, threshold=float("inf"))
    return min((match.encoding for match in fits), key=_UNMARKED_ENCODINGS.index, default="utf_8")


@contextmanager
def _unzipped(file: File) -> Iterator[IO[bytes]]:
    try:
        with file.open() as stream:
            zipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if zipped else stream
            except (EOFError, zlib.error, UnicodeError, pa.ArrowInvalid, OSError) as error:
                if getattr(error, "errno", None):  # the storage failed, not the content
                    raise
                raise InputError(f"{file} is damaged or cut short. Export it again.") from None
    except FileNotFoundError:
        raise InputError(f"{file} was removed while it was being read. Run again.") from None
