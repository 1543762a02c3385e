"""Writing a model in a narrower type."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError
from sardonyx._options import FilePath, SessionOptions, to_native

_PRECISIONS = ("float16", "int8", "int4")


@dataclass(frozen=True)
class QuantizeReport:
    written: list[Path]
    bytes_before: int
    bytes_after: int

    forms: dict[str, int]
    """How many layers have each form, such as `int4 blocks`."""

    widened: dict[str, str]
    """The form of each node that is not in the narrowest one."""

    # These are measured on the samples, or else on random inputs. They are None if the model cannot run on those.
    milliseconds_before: float | None
    milliseconds_after: float | None

    error: float | None
    """For the output that changes most: the length of the change over the length of the original."""

    why_unmeasured: str


def quantize(
    model: FilePath,
    output: FilePath,
    to: str = "int8",
    *,
    samples: Iterable[Mapping[str, object]] = (),
    max_error: float | None = None,
    sess_options: SessionOptions | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> QuantizeReport:
    """Writes a model, or a model's folder, in `float16`, `int8` or `int4`, as plain ONNX.

    Each sample is the feed of one run, and for a decoder needs only the tokens. With `max_error`, layers stay wider
    until the error on the samples is within it. `progress` is told the stage and how far that has come, from 0 to 1.
    """
    if to not in _PRECISIONS:
        raise InvalidArgumentError(f"`to` is {to!r}, but must be one of {', '.join(_PRECISIONS)}")
    if isinstance(samples, Mapping):
        raise TypeError("samples takes a list of feeds, not one feed")
    options = sess_options or SessionOptions()
    native_options = to_native(options, options._providers, ())
    tell = progress or (lambda stage, fraction: None)
    report = _native.quantize(model, output, _PRECISIONS.index(to), list(samples), max_error, native_options, tell)
    return QuantizeReport(**{field.name: getattr(report, field.name) for field in fields(QuantizeReport)})
