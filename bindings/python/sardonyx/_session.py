"""Loading a model and asking what it takes and gives."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError
from sardonyx._options import SessionOptions, to_native

Provider = str | tuple[str, Mapping[str, object]]


def get_available_providers() -> list[str]:
    """The names that `providers` may hold."""
    return ["CPUExecutionProvider"]


@dataclass(frozen=True)
class NodeArg:
    """An input or output as the model declares it."""

    name: str

    type: str
    """As ONNX writes it, such as `tensor(float)`."""

    shape: list[int | str | None]
    """For each axis a size, a name, or None. Empty for a scalar, and when not even the rank is declared."""


class InferenceSession(_native.Session):
    """A model that is ready to run. Any number of threads may call `run` at once."""

    # `run` is inherited, so that calling it costs no Python frame.

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
    ) -> None:
        """Loads a model from a path, or from the bytes of its file. `disabled_optimizers` names passes to skip."""
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"expected a path or the bytes of a model, but got {type(path_or_bytes).__name__}")
        if isinstance(providers, str) or isinstance(disabled_optimizers, str):
            raise TypeError("providers and disabled_optimizers each take a list of names, not one name")
        for provider in providers or ():
            _check_provider(provider)
        super().__init__(path_or_bytes, to_native(sess_options or SessionOptions(), disabled_optimizers or ()))

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that every run needs."""
        return [_describe(info) for info in self._inputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default in the model, which a run may replace."""
        return [_describe(info) for info in self._overridable_initializers()]

    def get_initializers(self) -> list[NodeArg]:
        """Every initializer of the main graph, as the file declares it."""
        return [_describe(info) for info in self._initializers()]

    def get_outputs(self) -> list[NodeArg]:
        return [_describe(info) for info in self._outputs()]

    def get_providers(self) -> list[str]:
        """The providers that this session runs on."""
        return get_available_providers()


def _check_provider(provider: Provider) -> None:
    name = provider if isinstance(provider, str) else provider[0]
    available = get_available_providers()
    if name not in available:
        raise InvalidArgumentError(f"there is no provider {name!r}: the available ones are {', '.join(available)}")


def _describe(info: _native.ValueInfo) -> NodeArg:
    shape = [axis.size if axis.size is not None else axis.name or None for axis in info.shape or ()]
    return NodeArg(info.name, info.type, shape)
