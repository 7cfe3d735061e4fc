"""An append-only, checksummed log. docs/journal.md gives the format."""

import json
import os
import struct
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from calibrum.errors import CalibrumError, InputError

FORMAT = 1
_TITLE = b"calibrum journal "
_FIRST_LINE = _TITLE + b"%d\n" % FORMAT
_MARK = b"\xc1\xffRUN\xfe\r\n"
_LENGTHS = struct.Struct("<IIQI")
_HEAD = struct.Struct(f"<{len(_MARK)}sI{_LENGTHS.size}s")
_BLOCK = 1 << 22
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Entry(NamedTuple):
    """One frame. Its data, which may be large, is left in the file."""

    facts: dict[str, Any]
    key: bytes
    offset: int
    length: int


class Journal:
    """Any number of readers, on any host, and one writer, which must hold the folder's lock."""

    def __init__(self, path: Path, *, write: bool = False) -> None:
        self.path = path
        self.damaged = 0
        """How many unreadable stretches `entries` passed on its way to a sound frame."""
        self._write = write
        self._end = len(_FIRST_LINE)
        self._unwritten = bytearray()
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT if write else os.O_RDONLY, 0o666)
        weakref.finalize(self, os.close, self._fd)
        line = os.pread(self._fd, len(_FIRST_LINE), 0)
        if not _FIRST_LINE.startswith(line):
            newer = line.startswith(_TITLE)
            raise InputError(
                f"{path} was written by a newer Calibrum; upgrade this one"
                if newer
                else f"{path} is not a Calibrum journal; move it, or choose another folder"
            )
        if write and line != _FIRST_LINE:
            os.pwrite(self._fd, _FIRST_LINE, 0)

    def entries(self) -> Iterator[Entry]:
        """Every sound frame. A writer goes through them all once, before it appends.

        The writer alone checks the data too, and cuts off a frame that a kill left unfinished.
        """
        size = os.fstat(self._fd).st_size
        position = self._end
        with self.path.open("rb") as file:
            while position < size:
                if entry := self._frame(file, position, size):
                    if position != self._end:
                        self.damaged += 1
                    position = self._end = entry.offset + entry.length
                    yield entry
                else:
                    position = self._next_mark(position + 1, size)
        if self._write and size > self._end:
            os.ftruncate(self._fd, self._end)

    def append(self, facts: dict[str, Any], key: bytes = b"", data: bytes = b"") -> Entry:
        """Add a frame. It reaches the file at the next `flush`."""
        text = _encode(facts).encode()
        lengths = _LENGTHS.pack(len(text), len(key), len(data), zlib.crc32(data))
        front = _HEAD.pack(_MARK, zlib.crc32(lengths + text + key), lengths) + text + key
        self._unwritten += front + data
        return Entry(facts, key, self._end + len(self._unwritten) - len(data), len(data))

    def flush(self, *, sync: bool = False) -> None:
        """Make the frames safe from a kill, and with `sync`, from a power cut too."""
        try:
            while self._unwritten:
                written = os.pwrite(self._fd, self._unwritten, self._end)
                self._end, self._unwritten = self._end + written, self._unwritten[written:]
            if sync:
                os.fsync(self._fd)
        except OSError as error:
            raise CalibrumError(
                f"cannot write {self.path}: {error.strerror}. The runs recorded so far are safe; "
                "make room, and run the same command again"
            ) from error

    def read(self, length: int, offset: int) -> bytes:
        """A frame's data."""
        data = os.pread(self._fd, length, offset)
        while len(data) < length:  # One call reads 2 GB at most.
            if not (more := os.pread(self._fd, length - len(data), offset + len(data))):
                raise CalibrumError(f"{self.path} was cut short while it was in use")
            data += more
        return data

    def _frame(self, file: BinaryIO, position: int, size: int) -> Entry | None:
        file.seek(position)
        if len(head := file.read(_HEAD.size)) < _HEAD.size:
            return None
        mark, checksum, lengths = _HEAD.unpack(head)
        text_length, key_length, length, data_checksum = _LENGTHS.unpack(lengths)
        offset = position + _HEAD.size + text_length + key_length
        if mark != _MARK or offset + length > size:
            return None
        text, key = file.read(text_length), file.read(key_length)
        if zlib.crc32(lengths + text + key) != checksum:
            return None
        if self._write:
            found = 0
            for done in range(0, length, _BLOCK):
                found = zlib.crc32(file.read(min(_BLOCK, length - done)), found)
            if found != data_checksum:
                return None
        return Entry(json.loads(text.decode()), key, offset, length)

    def _next_mark(self, position: int, size: int) -> int:
        for start in range(position, size, _BLOCK):
            if (found := os.pread(self._fd, _BLOCK + len(_MARK), start).find(_MARK)) >= 0:
                return start + found
        return size
