"""Where the drop-in behaves unlike `sardonyx`: programs rely on ONNX Runtime to pass over what it does not have."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence

import sardonyx
from sardonyx import _native
from sardonyx._options import FilePath
from sardonyx._providers import CPU, Provider, ProviderChoice

from ._tools import refuse_for_tool


class InferenceSession(sardonyx.InferenceSession):
    """Warns of the providers, optimiser passes and keywords that `sardonyx.InferenceSession` would refuse."""

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: sardonyx.SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        environment: sardonyx.Environment | None = None,
        **unknown: object,
    ) -> None:
        if sess_options is not None and sess_options.optimized_model_filepath:
            refuse_for_tool(sys._getframe(1), "its own graph optimiser")
        if unknown:
            warnings.warn(f"Sardonyx ignores the keywords {', '.join(unknown)}", stacklevel=2)
        passes = list(filter(_is_pass, disabled_optimizers or ()))
        super().__init__(
            path_or_bytes,
            sess_options,
            providers,
            provider_options,
            disabled_optimizers=passes,
            environment=environment,
        )

    def _select_providers(self, requested: ProviderChoice) -> ProviderChoice:
        if requested.keys() <= {CPU}:
            return requested
        available = sardonyx.get_available_providers()
        for name in requested:
            if name not in available:
                warnings.warn(f"{name} is left out, because only {', '.join(available)} can start here", stacklevel=6)
        return {name: options for name, options in requested.items() if name in available}


def _is_pass(name: str) -> bool:
    try:
        _native.SessionOptions().disable_pass(name)
    except sardonyx.InvalidArgumentError as error:
        warnings.warn(f"disabled_optimizers has no effect here: {error}", stacklevel=3)
        return False
    return True
