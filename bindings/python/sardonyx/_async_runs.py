"""Runs on the engine's threads, and what becomes of them at `fork` and at exit."""

import atexit
import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from sardonyx import _native
from sardonyx._run_options import RunOptions

RunCallback = Callable[[list[Any], Any, str], object]
"""Takes the outputs, the caller's `user_data`, and the error's message, which is empty after a success."""

Outputs = Future[list[Any]]


@dataclass
class _Runs:
    stops: dict[Outputs, Callable[[], object]] = field(default_factory=dict)
    is_exiting: bool = False


_runs = _Runs()


@contextlib.contextmanager
def starting(future: Outputs, stop: Callable[[], object]) -> Iterator[None]:
    """Around the start of a run. Python's exit will call `stop`, and then wait for `settle`."""
    # Listing the run before looking at `is_exiting` means that `_stop_runs` either sees it or prevents it.
    _runs.stops[future] = stop
    try:
        if _runs.is_exiting:
            raise RuntimeError("cannot start an asynchronous run while Python exits")
        yield
    except BaseException:
        _runs.stops.pop(future, None)
        raise


def settle(future: Outputs, outcome: list[Any] | BaseException) -> None:
    _runs.stops.pop(future, None)
    if not (future.running() or future.set_running_or_notify_cancel()):
        return
    if isinstance(outcome, list):
        future.set_result(outcome)
    else:
        future.set_exception(outcome)


def start_run(
    session: _native.Session,
    output_names: Sequence[str] | None,
    input_feed: Mapping[str, object],
    callback: RunCallback | None,
    user_data: object,
    run_options: RunOptions | None,
) -> Outputs:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, but is {callback!r}")
    options = RunOptions() if run_options is None else run_options
    future: Outputs = Future()
    future.set_running_or_notify_cancel()

    def finish(outcome: list[Any] | BaseException) -> None:
        try:
            if options._releases_memory:
                session.release_memory()
            if callback is not None:
                outputs, message = (outcome, "") if isinstance(outcome, list) else ([], str(outcome))
                callback(outputs, user_data, message)
        finally:
            settle(future, outcome)

    with starting(future, lambda: setattr(options, "terminate", True)):
        session._run_async(output_names, input_feed, options, finish)
    return future


def _stop_runs() -> None:
    """No thread of the engine may be in Python, or enter it, once the interpreter starts to take itself apart."""
    _runs.is_exiting = True
    for stop in list(_runs.stops.values()):
        stop()
    while _runs.stops or _native.close_interpreter() > 0:
        time.sleep(0.001)


def _forget_other_threads() -> None:
    _runs.stops.clear()
    _native.set_main_thread(threading.get_ident())


_native.set_main_thread(threading.main_thread().ident or threading.get_ident())
os.register_at_fork(after_in_child=_forget_other_threads)
atexit.register(_stop_runs)
