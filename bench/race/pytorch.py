"""PyTorch as an engine. It runs the network that a model was exported from, not the file."""

import functools
from typing import Any

import torch
from numpy.typing import NDArray

from bench.models.export import build_network
from bench.race.job import DeviceOutput, Job, Run

# A compiled network runs once as it is, then records its CUDA graph, and then replays it.
_RUNS_BEFORE_REPLAY = 2


class PyTorch:
    """Eager, unless the variant is `compiled`: that is `torch.compile` for the inputs' shapes, with CUDA graphs."""

    def __init__(self, variant: str = "") -> None:
        if variant not in ("", "compiled"):
            raise ValueError(f"PyTorch has no variant {variant}, only compiled")
        self.version: str = str(torch.__version__)
        self._is_compiled = variant == "compiled"
        # Equal precision: float32 means float32.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cuda.matmul.allow_tf32 = False

    def load_for_callers(self, job: Job) -> list[Run]:
        if job.source is None:
            raise ValueError("the model was not exported from a PyTorch network")
        torch.set_num_threads(job.threads)
        network = build_network(job.source).requires_grad_(False).to(job.device, getattr(torch, job.precision))
        if self._is_compiled:
            network = torch.compile(network, mode="reduce-overhead", dynamic=False)
        inputs = [torch.from_numpy(array).to(job.device) for array in job.feeds.values()]

        def run() -> list[DeviceOutput]:
            with torch.no_grad():
                outputs = network(*inputs)
            if job.device == "cuda":
                torch.cuda.synchronize()
            tensors = [outputs] if isinstance(outputs, torch.Tensor) else outputs
            return [DeviceOutput(functools.partial(_to_array, tensor)) for tensor in tensors]

        for _ in range(_RUNS_BEFORE_REPLAY if self._is_compiled else 0):
            run()
        return [run] * job.callers


def _to_array(tensor: torch.Tensor) -> NDArray[Any]:
    array: NDArray[Any] = tensor.cpu().numpy()
    return array
