"""PyTorch as an engine. It runs the network that a model was exported from, not the file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bench.models.export import build_network
from bench.race.job import Job, Run

_WORDS = ("eager", "compiled", "cpu", "cuda", "float32", "float16")

# A compiled network runs once as it is, then records its CUDA graph, and then replays it.
_RUNS_BEFORE_REPLAY = 2


@dataclass(frozen=True)
class _Output:
    """Stays on its device until it is read, so that a timed run copies nothing."""

    tensor: torch.Tensor

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.tensor.cpu().numpy(), dtype)


class PyTorch:
    """Eager, on the CPU and in float32, unless the variant says otherwise, as in `compiled+cuda+float16`."""

    def __init__(self, variant: str = "") -> None:
        words = set(filter(None, variant.split("+")))
        if unknown := words.difference(_WORDS):
            raise ValueError(f"PyTorch has no variant {', '.join(sorted(unknown))}; choose from {', '.join(_WORDS)}")
        self.version: str = str(torch.__version__)
        self._is_compiled = "compiled" in words
        self._device = "cuda" if "cuda" in words else "cpu"
        self._dtype = torch.float16 if "float16" in words else torch.float32
        torch.backends.cudnn.allow_tf32 = False  # Equal precision: float32 means float32.

    def load_for_callers(self, job: Job) -> list[Run]:
        if job.source is None:
            raise ValueError("the model was not exported from a PyTorch network")
        torch.set_num_threads(job.threads)
        network = build_network(job.source).requires_grad_(False).to(self._device, self._dtype)
        if self._is_compiled:
            network = torch.compile(network, mode="reduce-overhead", dynamic=False)
        inputs = [self._to_device(torch.from_numpy(array)) for array in job.feeds.values()]

        def run() -> list[_Output]:
            with torch.no_grad():
                outputs = network(*inputs)
            if self._device == "cuda":
                torch.cuda.synchronize()
            return [_Output(outputs)] if isinstance(outputs, torch.Tensor) else [_Output(each) for each in outputs]

        for _ in range(_RUNS_BEFORE_REPLAY if self._is_compiled else 0):
            run()
        return [run] * job.callers

    def _to_device(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self._device, self._dtype if tensor.is_floating_point() else tensor.dtype)
