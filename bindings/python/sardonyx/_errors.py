"""One exception class for each of the engine's error codes."""


class Error(Exception):
    """The base of everything that the engine raises. The session that raised it stays usable."""


class InvalidArgumentError(Error, ValueError):
    """An option, an input or a value computed from one is wrong."""


class FileError(Error, OSError):
    """A file cannot be opened or read."""


class InvalidModelError(Error):
    """The bytes are not a well-formed ONNX model."""


class UnsupportedError(Error, NotImplementedError):
    """The model is valid, but needs an operator or type that this build lacks."""


class OutOfMemoryError(Error, MemoryError):
    """The system refused memory or threads."""


class InternalError(Error):
    """A fault in Sardonyx itself."""


# The numbers are those of ErrorCode in sardonyx/error.h.
_CLASSES: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: FileError,
    3: InvalidModelError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: InternalError,
}


def from_native(code: int, message: bytes) -> Error:
    """Called by the native module for each error that leaves the engine."""
    return _CLASSES.get(code, Error)(message.decode(errors="backslashreplace"))
