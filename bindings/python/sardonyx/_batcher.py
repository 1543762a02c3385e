"""A session with a queue, whose requests run together where that cannot mix their results."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

from sardonyx import _native
from sardonyx._async_runs import settle, starting
from sardonyx._environment import Environment
from sardonyx._errors import QueueFullError, check_count
from sardonyx._model_info import NodeArg, describe
from sardonyx._native_setup import NativeSetup
from sardonyx._options import FilePath, SessionOptions
from sardonyx._providers import Provider


class BatcherStatistics(NamedTuple):
    queued: int
    runs: int
    requests: int
    """That those runs served."""


class Batcher:
    """Requests that are waiting at the same time share a run. None waits for company. Any thread may use it."""

    def __init__(
        self,
        model: FilePath,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        *,
        max_batch: int = 32,
        max_queue: int = 256,
        max_queued_bytes: int = 512 << 20,
        environment: Environment | None = None,
    ) -> None:
        self._setup = NativeSetup(sess_options, providers, environment)
        self._native = _native.Batcher(
            Path(model).absolute(),
            check_count("max_batch", max_batch),
            check_count("max_queue", max_queue),
            check_count("max_queued_bytes", max_queued_bytes),
            self._setup.options,
            self._setup.environment,
        )

    def submit(self, output_names: Sequence[str] | None, input_feed: Mapping[str, object]) -> Future[list[Any]]:
        """Queues a run. Cancelling the future stops it, even once it has begun. Until then, leave the inputs alone."""
        future: Future[list[Any]] = Future()
        source = _native.StopSource()
        future.add_done_callback(lambda _: source.stop())
        with starting(future, source.stop):
            if not self._native.submit(output_names or (), input_feed, source, functools.partial(settle, future)):
                raise QueueFullError("the model's queue is full")
        return future

    @property
    def obstacle(self) -> str:
        """Why requests can only take turns. It is empty if they are batched."""
        return self._native.obstacle()

    @property
    def pads(self) -> bool:
        """Whether texts of different lengths share a batch too."""
        return self._native.pads()

    @property
    def statistics(self) -> BatcherStatistics:
        return BatcherStatistics(*self._native.statistics())

    def get_inputs(self) -> list[NodeArg]:
        return [describe(info) for info in self._native.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [describe(info) for info in self._native.outputs()]
