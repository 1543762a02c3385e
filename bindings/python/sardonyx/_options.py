"""How to build a session."""

import copy
import enum
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sardonyx import _native
from sardonyx._environment import default_log_verbosity
from sardonyx._errors import InvalidArgumentError, check_count
from sardonyx._logging import LogCallback, check_severity
from sardonyx._providers import ProviderChoice, merge_options
from sardonyx._value import OrtValue

FilePath = str | os.PathLike[str]
Initializer = NDArray[Any] | OrtValue
_Choice = TypeVar("_Choice", bound=enum.IntEnum)


class GraphOptimizationLevel(enum.IntEnum):
    """Each level includes those before it, and the last two are the same. The numbers are ONNX Runtime's."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Whether nodes that do not depend on each other run at the same time. Results are the same in every mode."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1

    AUTO = 2
    """Only where their costs say that it pays."""


class ExecutionOrder(enum.IntEnum):
    """The values of `SessionOptions.execution_order`, which has no effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(frozen=True)
class FileInMemory:
    """The first `length` bytes of a buffer. It holds no view, which would keep a mapping from being closed."""

    buffer: Any
    length: int

    is_snapshot: bool = False
    """Whether the buffer is what a pickle made of one that could be written."""

    def view(self) -> NDArray[np.uint8]:
        try:
            return np.frombuffer(self.buffer, np.uint8, self.length)
        except (ValueError, BufferError) as error:
            raise InvalidArgumentError(f"{self.length} bytes of external data cannot be read: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Views and mappings cannot be pickled themselves."""
        if isinstance(self.buffer, bytes):
            return FileInMemory, (self.buffer, self.length, self.is_snapshot)
        return FileInMemory, (self.view().tobytes(), self.length, True)


# Compared and hashed by identity, as in ONNX Runtime, so that options can be part of the key of a cache.
@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    """A session copies its options, so later changes do not reach it."""

    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    optimized_model_filepath: FilePath = ""
    """Where the session writes its model as it loads: plain ONNX, after the basic rewrites."""

    execution_mode: ExecutionMode = ExecutionMode.AUTO

    intra_op_num_threads: int = 0
    """The threads that work on one operator, the caller's included. 0 is one for each available core."""

    inter_op_num_threads: int = 0
    """The most nodes of one run that execute at once. 0 is the number of intra-op threads."""

    use_per_session_threads: bool = True
    """If false, the session uses the threads that `set_global_thread_pool_sizes` sizes."""

    enable_cpu_mem_arena: bool = True
    """Whether working memory is kept from one run for the next."""

    memory_limit: int = 0
    """The most bytes of working memory that all runs together may hold. 0 is no limit."""

    enable_mem_pattern: bool = True
    """Whether a run takes its working memory as one planned block."""

    map_weights: bool = False
    """Leaves the weights that need no packing in the mapped file, which must then stay unchanged."""

    enable_profiling: bool = False

    profile_file_prefix: FilePath = "sardonyx_profile"
    """The profile's path, before the time of day and `.json`."""

    logid: str = ""
    """Names the session in its messages. The default is the environment's."""

    log_severity_level: int = -1
    """0 verbose, 1 info, 2 warning, 3 error, 4 fatal. -1 is the environment's level, which starts as 2."""

    log_verbosity_level: int = 0
    """How much the verbose level says: 0 for the graph, 1 for each new plan too, and 2 for its steps."""

    log_callback: LogCallback | None = None
    """Takes the place of standard error. Any thread may call it."""

    # Programs written for ONNX Runtime set these three, which have no effect.
    enable_mem_reuse: bool = True
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_deterministic_compute: bool = False

    _initializers: dict[str, Initializer] = field(default_factory=dict, init=False, repr=False)
    _files_in_memory: dict[str, FileInMemory] = field(default_factory=dict, init=False, repr=False)
    _config_entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_name: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _providers: ProviderChoice = field(default_factory=dict, init=False, repr=False)
    _custom_op_libraries: list[FilePath] = field(default_factory=list, init=False, repr=False)
    _outputs: list[str] = field(default_factory=list, init=False, repr=False)

    def add_output(self, name: str) -> None:
        """Makes a value of the main graph an output too, after the model's own. No fusion can then hide it."""
        self._outputs.append(name)

    def add_initializer(self, name: str, array: Initializer) -> None:
        """Gives an initializer's elements in place of those in the file. Its type and shape must stay the same."""
        self._initializers[name] = array

    def add_external_initializers(self, names: Sequence[str], arrays: Sequence[Initializer]) -> None:
        """Calls `add_initializer` for each name."""
        if len(names) != len(arrays):
            raise InvalidArgumentError(f"there are {len(names)} names for {len(arrays)} initializers")
        self._initializers.update(zip(names, arrays, strict=True))

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[FilePath], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives the contents of the model's files of external data, by the names that it has for them.

        A buffer is `bytes` or anything else with the buffer protocol. No file of data is then read from the disk.
        """
        if not len(names) == len(buffers) == len(lengths):
            raise InvalidArgumentError(
                f"there are {len(names)} names, {len(buffers)} buffers and {len(lengths)} lengths"
            )
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            file = FileInMemory(buffer, check_count(f"the length of {name!r}", length))
            file.view()  # Reports a bad buffer at this call.
            self._files_in_memory[os.fspath(name)] = file

    def add_session_config_entry(self, key: str, value: str) -> None:
        """An unknown key gets a warning when a session is made."""
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"the key and value of a config entry must be strings, but are {key!r} and {value!r}")
        self._config_entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._config_entries:
            raise InvalidArgumentError(f"the config entry {key!r} has not been added")
        return self._config_entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the size of the inputs' axes with this name, such as `batch`."""
        self._sizes_by_name[name] = check_count(f"the size of {name!r}", size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Fixes the size of the inputs' axes with this denotation, such as `DATA_BATCH`."""
        self._sizes_by_denotation[denotation] = check_count(f"the size of {denotation!r}", size)

    def add_provider(self, name: str, options: Mapping[str, object] | None = None) -> None:
        """Adds a provider after those that the session lists. Options for one that is there merge key by key."""
        merge_options(self._providers, name, options)

    def has_providers(self) -> bool:
        """Whether `add_provider` has been called."""
        return bool(self._providers)

    def register_custom_ops_library(self, path: FilePath) -> None:
        """Adds the operators of a shared library, which is built for `sardonyx/custom_op.h` or for ONNX Runtime."""
        # Loading it now reports a bad library at this call. Each session loads it again.
        _native.SessionOptions().add_custom_operator_library(path)
        self._custom_op_libraries.append(path)

    def __setstate__(self, state: tuple[dict[str, Any] | None, dict[str, Any]]) -> None:
        """What a pickle does not name keeps its default."""
        SessionOptions.__init__(self)
        of_subclass, slots = state
        for name, value in ((of_subclass or {}) | slots).items():
            setattr(self, name, value)

    def __copy__(self) -> "SessionOptions":
        """The copy has entries of its own, and shares only arrays, buffers and the log callback."""
        twin = SessionOptions()
        for attribute in fields(SessionOptions):
            value = getattr(self, attribute.name)
            setattr(twin, attribute.name, value.copy() if isinstance(value, dict | list) else value)
        twin._providers = copy.deepcopy(self._providers)
        return twin


def to_native(
    options: SessionOptions, providers: ProviderChoice, disabled_passes: Iterable[str]
) -> _native.SessionOptions:
    """Everything but the log callback, which needs an owner."""
    native = _native.SessionOptions()
    _set_model_options(native, options, disabled_passes)
    _set_resource_options(native, options)
    _set_report_options(native, options)
    for name, provider_options in providers.items():
        native.add_provider(name, provider_options)
    for key, value in options._config_entries.items():
        native.set_config_entry(key, value)
    return native


def _set_model_options(native: _native.SessionOptions, options: SessionOptions, disabled_passes: Iterable[str]) -> None:
    level = _check_choice("graph_optimization_level", options.graph_optimization_level, GraphOptimizationLevel)
    native.set_optimization_level(min(level, GraphOptimizationLevel.ORT_ENABLE_LAYOUT).value)
    for name in disabled_passes:
        native.disable_pass(name)
    if options.optimized_model_filepath:
        native.set_optimized_model_path(options.optimized_model_filepath)
    for name, array in options._initializers.items():
        native.add_initializer(name, array)
    for name, file in options._files_in_memory.items():
        native.add_external_data(name, file.view())
    for name, size in options._sizes_by_name.items():
        native.override_free_dimension(name, size)
    for denotation, size in options._sizes_by_denotation.items():
        native.override_free_dimension_by_denotation(denotation, size)
    for name in options._outputs:
        native.add_output(name)
    for path in options._custom_op_libraries:
        native.add_custom_operator_library(path)


def _set_resource_options(native: _native.SessionOptions, options: SessionOptions) -> None:
    native.set_execution_mode(_check_choice("execution_mode", options.execution_mode, ExecutionMode).value)
    if options.use_per_session_threads:
        native.set_intra_op_threads(check_count("intra_op_num_threads", options.intra_op_num_threads))
        native.set_inter_op_threads(check_count("inter_op_num_threads", options.inter_op_num_threads))
    if not options.enable_cpu_mem_arena:
        native.set_memory_arena(False)
    if options.memory_limit:
        native.set_memory_limit(check_count("memory_limit", options.memory_limit))
    native.set_memory_pattern(bool(options.enable_mem_pattern))
    if options.map_weights:
        native.set_map_weights(True)


def _set_report_options(native: _native.SessionOptions, options: SessionOptions) -> None:
    if options.enable_profiling:
        native.set_profile_path(f"{os.fspath(options.profile_file_prefix)}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json")
    if options.logid:
        native.set_log_id(options.logid)
    if options.log_severity_level != -1:
        native.set_log_level(check_severity(options.log_severity_level))
    native.set_log_verbosity(check_count("log_verbosity_level", options.log_verbosity_level) or default_log_verbosity())


def _check_choice(name: str, value: _Choice, choices: type[_Choice]) -> _Choice:
    if value not in list(choices):
        raise InvalidArgumentError(f"{name} is {value!r}, but must be one of {', '.join(choices.__members__)}")
    return choices(value)
