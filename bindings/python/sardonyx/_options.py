"""How to build a session."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError


class GraphOptimizationLevel(enum.IntEnum):
    """Each level includes those before it. The numbers are ONNX Runtime's."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    """A session reads its options once, so later changes do not reach it."""

    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    intra_op_num_threads: int = 0
    """The threads that work on one operator, the caller's included. 0 is one for each available core."""

    enable_cpu_mem_arena: bool = True
    """Whether working memory is kept from one run for the next."""

    enable_mem_pattern: bool = True
    """Whether a run takes its working memory as one planned block."""

    log_severity_level: int = -1
    """0 verbose, 1 info, 2 warning, 3 error, 4 fatal. -1 is the environment's level, which starts as 2."""

    _initializers: dict[str, NDArray[Any]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def add_initializer(self, name: str, array: NDArray[Any]) -> None:
        """Gives an initializer's elements in place of those in the file. Its type and shape must stay the same."""
        self._initializers[name] = array


def to_native(options: SessionOptions, disabled_passes: Iterable[str]) -> _native.SessionOptions:
    levels = list(GraphOptimizationLevel)
    if options.graph_optimization_level not in levels:
        names = ", ".join(level.name for level in levels)
        raise InvalidArgumentError(
            f"graph_optimization_level is {options.graph_optimization_level!r}, but must be one of {names}"
        )
    if options.log_severity_level not in range(-1, 5):
        raise InvalidArgumentError(f"log_severity_level is {options.log_severity_level!r}, but must be from -1 to 4")

    native = _native.SessionOptions()
    native.set_optimization_level(levels.index(options.graph_optimization_level))
    native.set_intra_op_threads(options.intra_op_num_threads)
    native.set_memory_arena(bool(options.enable_cpu_mem_arena))
    native.set_memory_pattern(bool(options.enable_mem_pattern))
    if options.log_severity_level >= 0:
        native.set_log_level(options.log_severity_level)
    for name, array in options._initializers.items():
        native.add_initializer(name, array)
    for name in disabled_passes:
        native.disable_pass(name)
    return native
