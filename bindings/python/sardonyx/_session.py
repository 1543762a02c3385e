"""Loading a model, asking about it and running it."""

import copy
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sardonyx import _native
from sardonyx._async_runs import Outputs, RunCallback, start_run
from sardonyx._environment import Environment, choose_environment
from sardonyx._fingerprints import Fingerprint
from sardonyx._io_binding import IOBinding
from sardonyx._logging import LogSink
from sardonyx._model_info import ModelMetadata, NodeArg, NodePlacement, describe
from sardonyx._options import FilePath, SessionOptions, to_native
from sardonyx._providers import Provider, ProviderChoice, public_name, read_providers, with_added
from sardonyx._run_options import RunOptions
from sardonyx._value import OrtValue


@dataclass(frozen=True)
class Recipe:
    """All that it takes to load a session again, here or in another process."""

    model: Path | bytes
    options: SessionOptions
    providers: ProviderChoice
    disabled_passes: tuple[str, ...]

    fingerprint: Fingerprint | None = None
    """Of what the first load read, once there has been one."""

    replaced_source: bool = False
    """Whether the first load saved the model over its own file."""

    def after_loading(self, report: _native.FileReport) -> "Recipe":
        """Raises if the load has read another model than the first did."""
        recipe = replace(self, replaced_source=True) if report.replaced_source else self
        options = recipe.for_reloading().options if recipe.replaced_source else recipe.options
        fingerprint = Fingerprint(report.sources(), options)
        if self.fingerprint is not None:
            fingerprint.require_same_as(self.fingerprint)
        return replace(recipe, fingerprint=fingerprint)

    def for_reloading(self) -> "Recipe":
        """The optimised model has been written once already."""
        options = copy.copy(self.options)
        options.optimized_model_filepath = ""
        if self.replaced_source:
            # The saved model has all that these gave, and its data lies beside it.
            options._config_entries.pop(_native.DATA_FOLDER_KEY, None)
            options._files_in_memory.clear()
            options._initializers.clear()
            options._sizes_by_name.clear()
            options._sizes_by_denotation.clear()
        return replace(self, options=options)


class InferenceSession(_native.Session):
    """A model that is ready to run. Any number of threads may use it at once."""

    # `run` is inherited, so that calling it costs no Python frame.

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        environment: Environment | None = None,
    ) -> None:
        """Loads a model from a path, or from the bytes of its file. `disabled_optimizers` names passes to skip."""
        if not isinstance(path_or_bytes, str | os.PathLike | bytes):
            raise TypeError(f"expected a path or the bytes of a model, but got {type(path_or_bytes).__name__}")
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be a SessionOptions or None, but is {sess_options!r}")
        if isinstance(disabled_optimizers, str):
            raise TypeError("disabled_optimizers takes a list of names, not one name")

        # Optimum reads this attribute of ONNX Runtime's sessions.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes).absolute()
        options = copy.copy(sess_options) if sess_options else SessionOptions()
        if folder := options._config_entries.get(_native.DATA_FOLDER_KEY):
            options._config_entries[_native.DATA_FOLDER_KEY] = str(Path(folder).absolute())
        choice = read_providers(providers, provider_options)
        self._load(Recipe(model, options, choice, tuple(disabled_optimizers or ())), environment)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that every run needs."""
        return [describe(info) for info in self._inputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default in the model, which a run may replace."""
        return [describe(info) for info in self._overridable_initializers()]

    def get_initializers(self) -> list[NodeArg]:
        """Every initializer of the main graph, as the file declares it."""
        return [describe(info) for info in self._initializers()]

    def get_outputs(self) -> list[NodeArg]:
        return [describe(info) for info in self._outputs()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(**self._metadata())

    def get_session_options(self) -> SessionOptions:
        """A copy of the options that the session was made with."""
        return copy.copy(self._recipe.options)

    def get_providers(self) -> list[str]:
        """In the order in which they were offered the nodes."""
        return [public_name(name) for name in self._provider_names()]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The options that each provider was given."""
        return {name: dict(self._provider_options[name]) for name in self.get_providers()}

    def get_placement(self) -> list[NodePlacement]:
        """Which provider runs each node that computes, and why not an earlier one."""
        return [NodePlacement(node, op, public_name(provider), why) for node, op, provider, why in self._placement()]

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
    ) -> None:
        """Loads the model again for other providers. Runs in progress go on, and a failure changes nothing."""
        recipe = replace(self._recipe, providers=read_providers(providers, provider_options))
        options, environment = self._native_settings(recipe.for_reloading())
        report = options.report_sources()
        loaded = _native.Session(recipe.model, options, environment)
        recipe = recipe.after_loading(report)
        self._swap(loaded)
        self._remember(recipe, options)

    def disable_fallback(self) -> None:
        """Does nothing, because a run that fails is never tried again on other providers."""

    def enable_fallback(self) -> None:
        """Does nothing either."""

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        callback: RunCallback | None = None,
        user_data: object = None,
        run_options: RunOptions | None = None,
    ) -> Outputs:
        """Queues a run and returns its future. When it ends, a thread of the engine calls `callback` first.

        Arrays are read in place, so do not change them until then.
        """
        return start_run(self, output_names, input_feed, callback, user_data, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, but each output is an `OrtValue` on the host."""
        host = _native.Device("cpu", 0)
        names = output_names or [info.name for info in self._outputs()]
        places = dict.fromkeys(names, host)
        outputs = self._run_bound(input_dict_ort_values, list(places.items()), run_options)
        by_name = dict(zip(places, outputs, strict=True))
        return [OrtValue(by_name[name]) for name in names]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        """Computes the bound outputs."""
        iobinding._run(self, run_options)

    def start_profiling(self, path: FilePath) -> None:
        """Records every node of the runs that start from now on, for `end_profiling` to write at `path`."""
        self._start_profiling(path)
        self._profiling_start_ns = time.time_ns()

    def get_profiling_start_time_ns(self) -> int:
        """When the latest profile began, as `time.time_ns` counts. It is 0 if there has been none."""
        return self._profiling_start_ns

    def end_profiling(self) -> str:
        """Writes the profile as a Chrome trace and returns its path, which is empty if there is no profile."""
        path = self._end_profiling()
        return str(path) if path.name else ""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's bytes, or its path and its files' hashes. It loads in the default environment."""
        local = {"_environment", "_log_sink", "_profiling_start_ns", "_provider_options"}
        state = {name: value for name, value in vars(self).items() if name not in local}
        return state | {"_recipe": self._recipe.for_reloading()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load(self._recipe, None)

    @classmethod
    def _from_recipe(cls, recipe: Recipe) -> "InferenceSession":
        session = cls.__new__(cls)
        session._load(recipe, None)
        return session

    def _load(self, recipe: Recipe, environment: Environment | None) -> None:
        self._environment = environment
        self._log_sink = LogSink(recipe.options.log_callback)
        options, native_environment = self._native_settings(recipe)
        report = options.report_sources()
        super().__init__(recipe.model, options, native_environment)
        self._remember(recipe.after_loading(report), options)

    def _native_settings(self, recipe: Recipe) -> tuple[_native.SessionOptions, _native.Environment]:
        merged = with_added(recipe.providers, recipe.options._providers)
        options = to_native(recipe.options, self._select_providers(merged), recipe.disabled_passes)
        self._log_sink.connect(options)
        return options, choose_environment(self._environment, recipe.options.use_per_session_threads)

    def _select_providers(self, requested: ProviderChoice) -> ProviderChoice:
        """The drop-in for `onnxruntime` overrides this, to leave out the providers that cannot start."""
        return requested

    def _remember(self, recipe: Recipe, options: _native.SessionOptions) -> None:
        self._recipe: Recipe = recipe
        self._profiling_start_ns = time.time_ns() if recipe.options.enable_profiling else 0
        self._provider_options = {public_name(name): options.provider_options(name) for name in self._provider_names()}
