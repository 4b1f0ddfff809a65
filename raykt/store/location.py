"""A place in a folder or in S3, behind one interface."""

import copy
import io
import json
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from raykt.errors import InputError, StoreError

if TYPE_CHECKING:
    import pyarrow as pa
    from fsspec import AbstractFileSystem

CONFLICT_WAITS_S = 0.05, 0.1, 0.2, 0.4, 0.8, 1.6
_S3_OPTIONS = {
    "use_listings_cache": False,
    "config_kwargs": {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 2}},
}


@dataclass(frozen=True)
class Location:
    """A file or folder. It holds only its URI, so it travels to Ray workers with no credentials."""

    uri: str

    @classmethod
    def of(cls, uri: str | os.PathLike[str]) -> "Location":
        """The location that a user typed: a path, or an `s3://` or `file://` URI."""
        text = os.fspath(uri).removeprefix("file://")
        if not re.match(r"\w+://", text):
            return cls(str(Path(text).expanduser().absolute()))
        if not re.match(r"s3://[\w.-]+(/|$)", text):
            # The URI is not repeated: it may hold a password.
            raise InputError(
                "A location is a path or s3://BUCKET/PREFIX. Give S3 credentials in the environment, "
                "and another server's address in AWS_ENDPOINT_URL."
            )
        return cls(text.rstrip("/"))

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.uri}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @contextmanager
    def _storage(self) -> Iterator["AbstractFileSystem"]:
        """The file system, with its failures explained. Missing and existing files are the caller's."""
        import fsspec
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if self.uri.startswith("s3://"):
                yield fsspec.filesystem("s3", **copy.deepcopy(_S3_OPTIONS))  # s3fs edits them
            else:
                yield fsspec.core.url_to_fs(self.uri if not self.is_local else "/")[0]
        except (FileNotFoundError, FileExistsError):
            raise
        except (OSError, BotoCoreError, ClientError) as error:
            cure = "the path, its permissions and the free space"
            if not self.is_local:
                cure = "the bucket's name, AWS_ENDPOINT_URL and the credentials"
            raise StoreError(f"Cannot use {self}: {str(error).rstrip('.')}. Check {cure}.") from None

    def read(self) -> bytes:
        with self._storage() as storage:
            return storage.cat_file(self.uri)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A seekable stream of the file's bytes."""
        with self._storage() as storage, storage.open(self.uri, "rb") as stream:
            # s3fs's files read lines slowly, and with no limit on their length.
            yield io.BufferedReader(stream, 1 << 20) if self.uri.startswith("s3://") else stream

    def write(self, data: bytes) -> None:
        """Replace the file. Readers see all of it or none."""
        self._put(data, exclusive=False)

    def copy_from(self, source: "Location") -> None:
        """Like `write`, with a file that is never held in memory."""
        with tempfile.NamedTemporaryFile() as spool, source.open() as stream:
            shutil.copyfileobj(stream, spool)
            spool.flush()
            self._put(Path(spool.name), exclusive=False)

    def create(self, data: bytes) -> bool:
        """Write the file unless it exists. Of several racing writers, exactly one gets True."""
        try:
            self._put(data, exclusive=True)
        except FileExistsError:
            return self.read() == data  # a retried request can lose to its own first try
        return True

    def _put(self, data: bytes | Path, exclusive: bool) -> None:
        """A path's file is copied without being held in memory, and is never `exclusive`."""
        with self._storage() as storage:
            if not self.is_local:
                self._upload(storage, data, exclusive)
                return
            path = Path(self.uri)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{uuid.uuid4().hex}.draft")
            try:
                with (
                    draft.open("wb") as file,
                    data.open("rb") if isinstance(data, Path) else io.BytesIO(data) as source,
                ):
                    shutil.copyfileobj(source, file)
                    file.flush()
                    os.fsync(file.fileno())
                (os.link if exclusive else os.replace)(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _upload(self, storage: "AbstractFileSystem", data: bytes | Path, exclusive: bool) -> None:
        """S3 answers 409 while another request is changing the key. Nothing was written, so we try again."""
        from botocore.exceptions import ClientError

        for wait_s in (0, *CONFLICT_WAITS_S):
            time.sleep(wait_s)
            try:
                if isinstance(data, Path):
                    storage.put_file(str(data), self.uri)
                else:
                    storage.pipe_file(self.uri, data, mode="create" if exclusive else "overwrite")
                return
            except FileNotFoundError:
                raise StoreError(f"Cannot write {self}: the bucket does not exist. Create it.") from None
            except OSError as error:
                answer = error.__cause__
                code = answer.response["Error"].get("Code") if isinstance(answer, ClientError) else None
                # s3fs knows a lost race only by a detail that AWS alone sends.
                if code == "PreconditionFailed":
                    raise FileExistsError(self.uri) from None
                if code != "ConditionalRequestConflict":
                    raise
        raise StoreError(f"Cannot write {self}: other requests kept changing it (S3's 409). Try again.")

    def written_at(self) -> datetime:
        """When this file was last written, by the clock of the server that holds it."""
        with self._storage() as storage:
            return storage.modified(self.uri)

    def exists(self) -> bool:
        with self._storage() as storage:
            try:
                storage.info(self.uri)
            except FileNotFoundError:
                return False
            return True

    def children(self) -> list["Location"]:
        """The files and folders directly inside, by name. Hidden ones are left out."""
        with self._storage() as storage:
            try:
                paths = storage.ls(self.uri, detail=False)
            except FileNotFoundError:
                return []
        names = {path.rpartition("/")[2] for path in paths}
        return [self / name for name in sorted(names) if name and not name.startswith(".")]

    def files(self) -> list["File"]:
        """This file, or every file below this folder, by name. Hidden files and folders are left out."""
        with self._storage() as storage:
            root = storage._strip_protocol(self.uri)
            try:
                found = storage.find(self.uri, detail=True)
            except FileNotFoundError:
                return []
            files = []
            for path, info in sorted(found.items()):
                below = path.removeprefix(root)
                if "/." in below or below.endswith("/") or info["type"] == "directory":
                    continue
                try:
                    stat = Path(path).stat() if self.is_local else None
                except FileNotFoundError:  # deleted since the listing
                    continue
                size = stat.st_size if stat else info["size"]
                version = f"{stat.st_mtime_ns}-{stat.st_ctime_ns}" if stat else info.get("ETag", "")
                files.append(File(self.uri + below, size, version))
            return files

    def delete(self) -> None:
        """Remove this file, or this folder and all in it. What is already gone is no error."""
        with self._storage() as storage, suppress(FileNotFoundError):
            for path in storage.find(self.uri):
                with suppress(FileNotFoundError):
                    storage.rm_file(path)
            if self.is_local:
                for folder, _, _ in os.walk(self.uri, topdown=False):
                    with suppress(OSError):  # another run has just written here
                        Path(folder).rmdir()

    def read_json(self) -> Any:
        return json.loads(self.read())

    def write_json(self, value: Any) -> None:
        self.write(to_json(value))

    def read_table(self, columns: list[str] | None = None) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.parquet as pq

        return pq.ParquetFile(pa.BufferReader(self.read())).read(columns)

    def write_table(self, table: "pa.Table") -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        self.write(sink.getvalue().to_pybytes())

    def write_blocks(self, blocks: "Iterator[pa.Table]") -> None:
        """One Parquet file from one or more tables, of which one is held at a time."""
        import pyarrow.parquet as pq

        with tempfile.NamedTemporaryFile() as spool:
            first = next(blocks)
            with pq.ParquetWriter(spool.name, first.schema, compression="zstd") as writer:
                for block in chain([first], blocks):
                    writer.write_table(block)
            self._put(Path(spool.name), exclusive=False)


@dataclass(frozen=True)
class File(Location):
    """A file as it was listed. Its `version` changes whenever it is rewritten."""

    size: int
    version: str


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode()
