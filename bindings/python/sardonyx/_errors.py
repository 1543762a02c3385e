"""One exception class for each of the engine's error codes, and the checks that several modules make."""

import operator
from collections.abc import Sequence


class Error(Exception):
    """The base of everything that the engine raises. The session that raised it stays usable."""


class InvalidArgumentError(Error, ValueError):
    """An option, an input or a value computed from one is wrong."""


class FileError(Error, OSError):
    """A file cannot be opened, read or written."""


class InvalidModelError(Error):
    """The bytes are not a well-formed ONNX model."""


class UnsupportedError(Error, NotImplementedError):
    """The model is valid, but needs an operator or type that this build lacks."""


class OutOfMemoryError(Error, MemoryError):
    """The system refused memory or threads, or a memory limit was reached."""


class InternalError(Error):
    """A fault in Sardonyx itself."""


class CancelledError(Error):
    """`RunOptions.terminate` stopped the run."""


class DeadlineExceededError(Error, TimeoutError):
    """The run was still going at its deadline."""


class ProviderUnavailableError(Error):
    """A provider that was asked for cannot start."""


class ProviderFailureError(Error):
    """A device, a provider's library or a custom operator reported an error."""


class QueueFullError(Error):
    """Too many requests are waiting already. The same one may succeed later."""


# The numbers are those of ErrorCode in sardonyx/error.h.
_CLASSES: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: FileError,
    3: InvalidModelError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: InternalError,
    7: CancelledError,
    8: DeadlineExceededError,
    9: ProviderUnavailableError,
    10: ProviderFailureError,
}


def from_native(code: int, message: str) -> Error:
    """Called by the native module for each error that leaves the engine."""
    return _CLASSES.get(code, Error)(message)


def check_count(name: str, count: int) -> int:
    """For sizes and counts, whose wrong values the native module would only report as arguments of the wrong type."""
    if not hasattr(count, "__index__"):
        raise TypeError(f"{name} must be an integer, but is {count!r}")
    if count < 0:
        raise InvalidArgumentError(f"{name} is {count}, but cannot be negative")
    return operator.index(count)


def check_name(name: str, role: str, known: Sequence[str]) -> str:
    if name not in known:
        raise InvalidArgumentError(f"the model has no {role} {name!r}: its {role}s are {', '.join(known)}")
    return name
