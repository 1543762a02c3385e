"""Telling whether a session that loads again has read the same model as the first time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sardonyx import _native
from sardonyx._errors import FileError, InvalidArgumentError
from sardonyx._options import SessionOptions
from sardonyx._value import OrtValue

# Hashing this much takes less time than the noise of a load.
_MOST_BYTES_HASHED_AT_LOAD = 256 << 10

_ADVICE = "has changed since the session was made, so make a new session"


@dataclass
class _File:
    path: str
    stamp: _native.FileStamp | None  # It means nothing on another machine, so a pickle has none.
    digest: int | None = None

    def find_digest(self) -> int | None:
        """None if the file changed before anyone asked."""
        if self.digest is None and self.stamp is not None:
            self.digest = self.stamp.digest()
        return self.digest

    def has_contents_of(self, earlier: "_File") -> bool:
        if self.stamp is not None and earlier.stamp is not None and self.stamp.has_contents_of(earlier.stamp):
            self.digest = earlier.digest if self.digest is None else self.digest
            return True
        return earlier.find_digest() is not None and self.find_digest() == earlier.digest

    def __reduce__(self) -> tuple[Any, ...]:
        if self.find_digest() is None:
            raise FileError(f"'{self.path}' {_ADVICE}")
        return _File, (self.path, None, self.digest)


class Fingerprint:
    """Stands for the files and the buffers that a session has read. Large files are hashed only if that is needed."""

    def __init__(self, stamps: Sequence[_native.FileStamp], options: SessionOptions) -> None:
        self._files = [_File(str(stamp.path), stamp) for stamp in stamps]
        if sum(stamp.size for stamp in stamps) <= _MOST_BYTES_HASHED_AT_LOAD:
            for file in self._files:
                file.find_digest()
        # Nothing records that a buffer is written, so one that can be is hashed now.
        self._buffers = {f"the initializer {name!r}": _digest(array) for name, array in options._initializers.items()}
        for name, given in options._files_in_memory.items():
            if not isinstance(given.buffer, bytes) or given.is_snapshot:
                self._buffers[f"the external data {name!r}"] = _native.digest(given.view())

    def require_same_as(self, earlier: "Fingerprint") -> None:
        # The model comes first and names the other files, so lists that start alike are equally long.
        for file, earlier_file in zip(self._files, earlier._files, strict=False):
            if not file.has_contents_of(earlier_file):
                raise FileError(f"'{file.path}' {_ADVICE}")
        for name, digest in self._buffers.items():
            if digest != earlier._buffers[name]:
                raise InvalidArgumentError(f"{name} {_ADVICE}")


def _digest(initializer: Any) -> int:
    array = np.ascontiguousarray(initializer.numpy() if isinstance(initializer, OrtValue) else initializer)
    if array.dtype.hasobject:
        return _native.digest(np.frombuffer(ascii(array.tolist()).encode(), np.uint8))
    # A pickle may change the byte order.
    array = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    return _native.digest(array.reshape(-1).view(np.uint8))
