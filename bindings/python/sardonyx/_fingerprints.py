"""Telling whether a session that loads again has read the same model as the first time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sardonyx import _native
from sardonyx._errors import FileError, InvalidArgumentError
from sardonyx._options import SessionOptions
from sardonyx._value import OrtValue

_ADVICE = "has changed since the session was made, so make a new session"


@dataclass
class _File:
    path: str
    digest: _native.SourceFile | int | None
    """A load knows it already, unless it has mapped the file. It is None if such a file changed before anyone asked."""

    def find_digest(self) -> int:
        if isinstance(digest := self.digest, _native.SourceFile):
            self.digest = digest = digest.digest()
        if digest is None:
            raise FileError(f"'{self.path}' {_ADVICE}")
        return digest

    def __reduce__(self) -> tuple[Any, ...]:
        return _File, (self.path, self.find_digest())


class Fingerprint:
    """Stands for the contents of the files and the buffers that a session has read."""

    def __init__(self, sources: Sequence[_native.SourceFile], options: SessionOptions) -> None:
        self._files = [_File(str(source.path), source) for source in sources]
        # Nothing records that a buffer is written, so one that can be is hashed now.
        self._buffers = {f"the initializer {name!r}": _digest(array) for name, array in options._initializers.items()}
        for name, given in options._files_in_memory.items():
            if not isinstance(given.buffer, bytes) or given.is_snapshot:
                self._buffers[f"the external data {name!r}"] = _native.digest(given.view())

    def require_same_as(self, earlier: "Fingerprint") -> None:
        # The model comes first and names the other files, so lists that start alike are equally long.
        for file, earlier_file in zip(self._files, earlier._files, strict=False):
            if earlier_file.find_digest() != file.find_digest():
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
