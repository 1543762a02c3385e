"""Ways to stop a run."""

import math
import time
import warnings

from sardonyx import _native
from sardonyx._errors import InvalidArgumentError

# The engine's clock cannot count much beyond this many seconds, which are 30 years.
_NEVER = 1e9


class RunOptions(_native.RunOptions):
    """Any number of runs may use these at once. A run stops between two nodes, or two iterations of a loop."""

    __slots__ = (
        "_config_entries",
        "_deadline",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self, *, deadline: float | None = None) -> None:
        """A run that is still going when `time.monotonic()` reaches `deadline` raises `DeadlineExceededError`."""
        super().__init__()
        self._deadline = deadline
        self._config_entries: dict[str, str] = {}
        if deadline is not None:
            if math.isnan(deadline):
                raise InvalidArgumentError("deadline is NaN, but must be a value of time.monotonic()")
            self._stop_after(max(-1.0, min(deadline - time.monotonic(), _NEVER)))

        # Programs written for ONNX Runtime set these four, which have no effect.
        self.logid = ""
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.only_execute_path_to_fetches = False

    @property
    def deadline(self) -> float | None:
        return self._deadline

    @property
    def terminate(self) -> bool:
        """While this is true, runs raise `CancelledError`: those in progress and those that start."""
        return self._cancelled

    @terminate.setter
    def terminate(self, terminate: bool) -> None:
        self._cancelled = bool(terminate)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """With any value for `memory.enable_memory_arena_shrinkage`, a run ends with `release_memory`."""
        self._config_entries[key] = value
        if key == _native.RELEASE_MEMORY_KEY:
            self._releases_memory = bool(value)
        else:
            warnings.warn(
                f"the run config entry {key!r} is unknown: there is only {_native.RELEASE_MEMORY_KEY!r}", stacklevel=2
            )

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._config_entries:
            raise InvalidArgumentError(f"the run config entry {key!r} has not been added")
        return self._config_entries[key]
