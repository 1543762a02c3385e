"""An engine in a process of its own, which is stopped whenever it is not being measured."""

import multiprocessing
import os
import signal
from typing import TypeVar

from bench.comparison import Outputs
from bench.race import worker
from bench.race.job import Job
from bench.race.worker import Burst, Failure, FirstResult, Result

REPLY_TIMEOUT_SECONDS = 300

_Reply = TypeVar("_Reply")


class EngineError(Exception):
    """The engine refused the model, gave a wrong answer, crashed or hung."""


class Contestant:
    """Starts loading at once, so to time a load, call `first_result` before starting another.

    The process ends with the thread that made it.
    """

    def __init__(self, engine_name: str, job: Job) -> None:
        # A forked process would inherit this one's libraries and memory.
        context = multiprocessing.get_context("spawn")
        self._connection, worker_end = context.Pipe()
        self._process = context.Process(target=worker.serve, args=(worker_end, engine_name, job), daemon=True)
        self._process.start()
        worker_end.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    @property
    def pid(self) -> int:
        assert self._process.pid is not None
        return self._process.pid

    def first_result(self, patience: float = REPLY_TIMEOUT_SECONDS) -> FirstResult:
        return self._receive_and_stop(FirstResult, patience)

    def burst(self, seconds: float, patience: float = REPLY_TIMEOUT_SECONDS) -> Burst:
        """Lets the engine run the model over and over for about this long."""
        self._send_and_resume(seconds)
        return self._receive_and_stop(Burst, patience)

    def result(self, patience: float = REPLY_TIMEOUT_SECONDS) -> Outputs:
        """The outputs of one more run."""
        self._send_and_resume(None)
        return self._receive_and_stop(Result, patience).outputs

    def _send_and_resume(self, seconds: float | None) -> None:
        try:
            self._connection.send(seconds)
        except ConnectionError:
            raise EngineError(self._cause_of_exit()) from None
        os.kill(self.pid, signal.SIGCONT)

    def _receive_and_stop(self, expected: type[_Reply], patience: float) -> _Reply:
        if not self._connection.poll(patience):
            raise EngineError(f"no answer in {patience:.0f} seconds")
        try:
            reply = self._connection.recv()
        except (EOFError, ConnectionError):
            raise EngineError(self._cause_of_exit()) from None
        if isinstance(reply, Failure):
            raise EngineError(reply.reason)
        assert isinstance(reply, expected)

        # Thread pools spin after a run, and would take the cores from the next engine. The wait ends once every
        # thread has stopped.
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return reply

    def _cause_of_exit(self) -> str:
        self._process.join()
        code = self._process.exitcode or 0
        return f"its process was ended by {signal.Signals(-code).name}" if code < 0 else f"it exited with code {code}"
