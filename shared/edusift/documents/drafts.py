"""A file being written, which appears under its name whole or not at all."""

import fcntl
import os
import pickle
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from xxhash import xxh3_64_hexdigest

from edusift.documents import storage
from edusift.documents.storage import STREAM
from edusift.errors import FileError, UsageError


def check_free(location: str, *, overwrite: bool) -> None:
    """Raise UsageError unless a file may be written at `location`."""
    if location == STREAM:
        return
    name, found = storage.shown(location), storage.stat_file(location)
    if not storage.is_url(location) and (Path(location).is_dir() or (found and not found.stamp)):
        raise UsageError(f"{name} is a folder or a device. Name a file, or - for standard output.")
    if found and not overwrite:
        raise UsageError(f"{name} already exists. Give --overwrite to replace it.")


class Draft:
    """Write to `file`, then `publish`. Leaving the `with` block without that discards it.

    The draft is a hidden file beside its destination, or in the temporary folder for a URL.
    Its name is the same in every run, so what a killed run left is taken over, never piled up:
    `resume` keeps those bytes. While another process holds it, a private name is used.
    """

    def __init__(self, location: str, *, overwrite: bool, resume: bool = False) -> None:
        self.location = location
        self.path: Path | None = None
        self.kept = False  #: Set it to leave an unpublished draft for a later run.
        self._overwrite = overwrite
        self.file: BinaryIO = sys.stdout.buffer
        if location != STREAM:
            check_free(location, overwrite=overwrite)
            with storage.translated("write", location):
                self.path, self.file = _claim(_draft_path(location))
                if not resume:
                    self.cut_to(0)

    def __enter__(self) -> "Draft":
        return self

    def __exit__(self, *_: object) -> None:
        if self.path:
            if not self.kept:
                self.path.unlink(missing_ok=True)
            with suppress(OSError):  # Closing flushes, which fails again on a full disk.
                self.file.close()

    def write(self, data: bytes) -> None:
        with storage.translated("write", self.location):
            self.file.write(data)
            self.file.flush()

    @property
    def size(self) -> int:
        return self.file.tell()

    def cut_to(self, size: int) -> None:
        self.file.seek(size)
        self.file.truncate()

    def scratch_file(self) -> BinaryIO:
        """A nameless file on the draft's disk, which has room where /tmp may not."""
        return tempfile.TemporaryFile(dir=self.path and self.path.parent)

    def publish(self) -> None:
        with storage.translated("write", self.location):
            self.file.flush()
            if self.path is None:
                return
            check_free(self.location, overwrite=self._overwrite)
            if storage.is_url(self.location):
                storage.upload(self.path, self.location)
                self.kept = False
            else:
                self.path.replace(Path(self.location).resolve())
                self.kept = True  # The name is free now, and may be another run's.


class Spool:
    """Values that wait on a draft's disk, to be read back in order."""

    def __init__(self, draft: Draft) -> None:
        self._file = draft.scratch_file()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def add(self, value: object) -> None:
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()


def write_whole(location: str, data: bytes, *, overwrite: bool) -> None:
    with Draft(location, overwrite=overwrite) as draft:
        draft.write(data)
        draft.publish()


def _draft_path(location: str) -> Path:
    if not storage.is_url(location):
        target = Path(location).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        return target.with_name(f".edusift-{xxh3_64_hexdigest(os.fsencode(target.name))}.part")
    folder = Path(tempfile.gettempdir(), f"edusift-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise FileError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    return folder / f"{xxh3_64_hexdigest(location.encode())}.part"


def _claim(path: Path) -> tuple[Path, BinaryIO]:
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b")
    with suppress(OSError):  # Held by another process, or on a filesystem without locks.
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # Else it was just published.
            return path, file
    file.close()
    private = path.with_suffix(f".{secrets.token_hex(8)}.part")
    return private, private.open("x+b")
