"""Execution providers under ONNX Runtime's names, and the forms in which programs list them."""

import sys
from collections.abc import Mapping, Sequence

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError

Provider = str | tuple[str, Mapping[str, object]]

ProviderChoice = dict[str, dict[str, str]]
"""The options of each provider, by its public name, in the order of preference."""

CPU = _native.PROVIDER_NAMES["cpu"]
CUDA = _native.PROVIDER_NAMES["cuda"]

# The CUDA provider looks there for the libraries of NVIDIA's packages.
_native.set_package_folders([entry for entry in sys.path if isinstance(entry, str) and entry])


def get_all_providers() -> list[str]:
    """Every provider that Sardonyx has, whether or not it can start on this machine."""
    return list(_native.PROVIDER_NAMES.values())


def get_available_providers() -> list[str]:
    """The providers that can start on this machine. `CPUExecutionProvider` is the last.

    Asking does not start CUDA, so workers that are forked afterwards can still use it.
    """
    return [public_name(name) for name in _native.available_providers()]


def get_device() -> str:
    """`GPU` if the CUDA provider can start, and otherwise `CPU`."""
    return "GPU" if CUDA in get_available_providers() else "CPU"


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Does nothing, because the CUDA provider finds its libraries when it is first asked for."""


def public_name(name: str) -> str:
    return _native.PROVIDER_NAMES.get(name, name)


def read_providers(
    providers: Sequence[Provider] | None, provider_options: Sequence[Mapping[str, object]] | None
) -> ProviderChoice:
    """Takes names, pairs of a name and its options, or names and a list of options beside them."""
    if isinstance(providers, str):
        raise TypeError("providers takes a list of names, not one name")
    listed = list(providers or ())
    beside = list(provider_options or [{}] * len(listed))
    if len(beside) != len(listed):
        raise InvalidArgumentError(f"provider_options has {len(beside)} entries, but providers has {len(listed)}")

    choice: ProviderChoice = {}
    for provider, more_options in zip(listed, beside, strict=True):
        match provider:
            case str(name):
                merge_options(choice, name, more_options)
            case (str(name), options):
                merge_options(choice, name, options)
                merge_options(choice, name, more_options)
            case _:
                raise TypeError(f"a provider is a name or a pair of a name and its options, but got {provider!r}")
    return choice


def with_added(listed: ProviderChoice, added: ProviderChoice) -> ProviderChoice:
    """The caller's own list decides the order, and its options win over those of `SessionOptions.add_provider`."""
    return {name: added.get(name, {}) | listed.get(name, {}) for name in listed | added}


def merge_options(choice: ProviderChoice, name: str, options: Mapping[str, object] | None) -> None:
    """A provider that is named again keeps its place, and its options merge key by key."""
    if not isinstance(options, Mapping | None):
        raise TypeError(f"the options of {name} must be a dict, but are {options!r}")
    merged = choice.setdefault(public_name(name), {})
    for key, value in (options or {}).items():
        merged[str(key)] = str(int(value) if isinstance(value, bool) else value)
