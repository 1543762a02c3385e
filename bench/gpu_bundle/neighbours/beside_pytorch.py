"""The provider and PyTorch in one process, on one GPU."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

import sardonyx
from bench.gpu_bundle.neighbours.subject import FaultError, Subject, device_of, make_input

_ROWS = 64
_TRIALS = 10
_STALL_CYCLES = 60_000_000  # Some 30 ms, which is a hundred of our runs.


def synchronize_during_recording(provider: str) -> str:
    """While any stream of a context is captured, waiting for that whole context fails, and the capture is lost."""
    device = device_of(provider)
    counter = torch.zeros(1024, device=device).add_(1)
    errors: list[str] = []
    is_done = threading.Event()
    waits = 0

    def keep_waiting() -> None:
        nonlocal waits
        while not is_done.is_set():
            waits += 1
            try:
                counter.add_(1)
                _synchronize(device)
            except RuntimeError as error:
                errors.append(str(error).partition("\n")[0])

    neighbour = threading.Thread(target=keep_waiting)
    neighbour.start()
    warnings = []
    try:
        # A session may serve a new shape from an old recording, so there are new sessions too.
        for first in range(1, 101, 10):
            subject = Subject(provider)
            for rows in range(first, first + 10):
                subject.check_runs(rows)
            warnings += subject.warnings
    finally:
        is_done.set()
        neighbour.join()
    if errors:
        raise FaultError(f"{len(errors)} of PyTorch's {waits} waits failed, the first with: {errors[0]}")
    if warnings:
        raise FaultError(f"the sessions warned {len(warnings)} times, first: {warnings[0]}")
    return f"{waits} waits beside 100 new shapes"


def input_still_being_written(provider: str) -> str:
    subject = Subject(provider)
    x = _upload(make_input(_ROWS, 0), subject.device)
    binding = subject.session.io_binding()
    binding.bind_output("y", subject.device)

    def by_address() -> None:
        binding.bind_input("x", subject.device, 0, np.float32, list(x.shape), x.data_ptr())

    def by_address_and_wait() -> None:
        by_address()
        binding.synchronize_inputs()

    def by_dlpack() -> None:
        binding.bind_ortvalue_input("x", sardonyx.OrtValue.from_dlpack(x))

    def is_right(hand_over: Callable[[], None], on_side_stream: bool, seed: int) -> bool:
        wanted = make_input(_ROWS, seed + 1)
        source = _upload(wanted, subject.device)
        with _stalled(subject.device, on_side_stream) as require_stall:
            x.copy_(source)
            require_stall()
            hand_over()
            subject.session.run_with_iobinding(binding)
        return subject.is_answer(wanted, binding.copy_outputs_to_cpu()[0])

    by_address()
    subject.settle(binding)
    return _try_each(
        {
            "by address": functools.partial(is_right, by_address, False),
            "by DLPack": functools.partial(is_right, by_dlpack, False),
            "by address on another stream, with synchronize_inputs": functools.partial(
                is_right, by_address_and_wait, True
            ),
            "by DLPack on another stream": functools.partial(is_right, by_dlpack, True),
        }
    )


def output_still_being_read(provider: str) -> str:
    subject = Subject(provider)
    x = make_input(_ROWS, 0)
    first, second = subject.bind(x), subject.bind(make_input(_ROWS, 1))
    copy, y = (_upload(np.zeros((_ROWS, 64), np.float32), subject.device) for _ in range(2))

    def is_export_right(on_side_stream: bool, _: int) -> bool:
        """PyTorch lets go of the memory as soon as it has queued its read, and the next runs want some."""
        first.bind_output("y", subject.device)
        subject.session.run_with_iobinding(first)
        with _stalled(subject.device, on_side_stream) as require_stall:
            # Importing may wait for the stream, so the stall comes again after it.
            exported = torch.from_dlpack(first.get_outputs()[0])
            _stall(subject.device)
            copy.copy_(exported)
            require_stall()
            del exported
            first.clear_binding_outputs()
            subject.settle(second)
        return subject.is_answer(x, copy.cpu().numpy())

    def is_bound_output_right(_: int) -> bool:
        for binding in (first, second):
            binding.bind_output("y", subject.device, 0, np.float32, list(y.shape), y.data_ptr())
        subject.session.run_with_iobinding(first)
        with _stalled(subject.device, on_side_stream=False) as require_stall:
            copy.copy_(y)
            require_stall()
            subject.session.run_with_iobinding(second)
        return subject.is_answer(x, copy.cpu().numpy())

    subject.settle(first)
    subject.settle(second)
    return _try_each(
        {
            "exported": functools.partial(is_export_right, False),
            "exported to another stream": functools.partial(is_export_right, True),
            "bound by address": is_bound_output_right,
        }
    )


class _NotStalledError(Exception):
    """PyTorch's work was over too soon, so the trial shows nothing."""


def _try_each(ways: Mapping[str, Callable[[int], bool]]) -> str:
    """A way takes a seed, and says whether the result was right."""
    faults = []
    for name, is_right in ways.items():
        results = []
        for seed in range(_TRIALS):
            with contextlib.suppress(_NotStalledError):
                results.append(is_right(seed))
        if not results:
            faults.append(f"{name}: PyTorch could not be kept busy")
        elif not all(results):
            faults.append(f"{name}: wrong in {results.count(False)} of {len(results)} runs")
    if faults:
        raise FaultError("; ".join(faults))
    return "; ".join(ways)


@contextlib.contextmanager
def _stalled(device: str, on_side_stream: bool) -> Iterator[Callable[[], None]]:
    """Holds up what PyTorch queues inside, and gives a function that makes sure of it. The host queues nothing."""
    if device != "cuda":
        yield lambda: None
        return
    stream = torch.cuda.Stream() if on_side_stream else torch.cuda.default_stream()

    def require_stall() -> None:
        if stream.query():
            raise _NotStalledError

    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        _stall(device)
        yield require_stall
    torch.cuda.synchronize()


def _stall(device: str) -> None:
    if device == "cuda":
        torch.cuda._sleep(_STALL_CYCLES)


def _synchronize(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def _upload(array: Any, device: str) -> Any:
    tensor = torch.from_numpy(array).to(device, copy=True)
    _synchronize(device)
    return tensor
