"""The engines that can race, each behind its own Python API.

Constructing an engine imports its library, and `load_for_callers` opens a model. Only the second is timed.
An engine's name is that of its Python package, which a variant may follow: `onnxruntime/parallel`, `sardonyx/dnnl`.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from bench.models.inputs import Feeds
from bench.race.job import DeviceOutput, Job, Run

# The variants that are execution modes, with each one's name in `ExecutionMode`.
_MODES = {"sequential": "ORT_SEQUENTIAL", "parallel": "ORT_PARALLEL", "auto": "AUTO"}

# The variant in which an engine may round to bfloat16, where the processor has it.
BFLOAT16 = "bfloat16"


class Engine(Protocol):
    version: str

    def load_for_callers(self, job: Job) -> list[Run]:
        """Opens the model once, and binds it to its inputs for each thread that will call it."""


class SessionEngine:
    """An engine with ONNX Runtime's Python API, at its defaults unless the variant names a mode or a provider."""

    def __init__(self, package: str, variant: str = "") -> None:
        self._library = importlib.import_module(package)
        self.version: str = self._library.__version__
        self._mode = _MODES.get(variant)
        self._rounds = variant == BFLOAT16
        is_provider = variant and self._mode is None and not self._rounds
        self._provider = parse_provider(variant) if is_provider else "CPUExecutionProvider"

    def open(self, model: Path, threads: int) -> Any:
        options = self._library.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        if self._rounds:
            options.add_session_config_entry("cpu.float32_product", BFLOAT16)
        if self._mode is not None:
            options.execution_mode = getattr(self._library.ExecutionMode, self._mode)
            options.inter_op_num_threads = threads
        return self._library.InferenceSession(str(model), options, providers=[self._provider])

    def load(self, model: Path, feeds: Feeds, threads: int) -> Callable[[], Sequence[NDArray[Any]]]:
        session = self.open(model, threads)
        # Naming the outputs saves the engine listing them on every call.
        output_names = [output.name for output in session.get_outputs()]
        return functools.partial(session.run, output_names, feeds)

    def load_for_callers(self, job: Job) -> list[Run]:
        if job.device == "cpu":
            return [self.load(job.model, job.feeds, job.threads)] * job.callers
        session = self.open(job.model, job.threads)
        return [self._bind(session, job) for _ in range(job.callers)]

    def _bind(self, session: Any, job: Job) -> Run:
        """Each run gives its outputs new memory on the device, as PyTorch does."""
        binding = session.io_binding()
        for name, array in job.feeds.items():
            binding.bind_ortvalue_input(name, self._library.OrtValue.ortvalue_from_numpy(array, job.device))
        for output in session.get_outputs():
            binding.bind_output(output.name, job.device)

        def fetch(index: int) -> Any:
            return binding.copy_outputs_to_cpu()[index]

        outputs = [DeviceOutput(functools.partial(fetch, index)) for index in range(len(session.get_outputs()))]

        def run() -> list[DeviceOutput]:
            session.run_with_iobinding(binding)
            return outputs

        return run


class OpenVino:
    """Tuned for latency, compiled for the shapes of the inputs, and held to float32 unless the variant is bfloat16."""

    def __init__(self, variant: str = "") -> None:
        self._precision = {} if variant == BFLOAT16 else {"INFERENCE_PRECISION_HINT": "f32"}
        # The package imports its optional model converter if it can, and that import uploads a usage event.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        library = importlib.import_module("openvino")
        self.version: str = library.__version__.partition("-")[0]
        self._core = library.Core()
        self._core.get_versions("CPU")  # Loads the CPU plugin, which is an import in all but name.

    def load_for_callers(self, job: Job) -> list[Run]:
        network = self._core.read_model(job.model)
        network.reshape({name: list(array.shape) for name, array in job.feeds.items()})
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": job.threads, **self._precision}
        if job.callers > 1:
            settings |= {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": min(job.callers, job.threads)}
        compiled = self._core.compile_model(network, "CPU", settings)
        requests = [compiled.create_infer_request() for _ in range(job.callers)]
        return [functools.partial(each.infer, job.feeds, share_inputs=True, share_outputs=True) for each in requests]


DEFAULT_ENGINES = ("sardonyx", "onnxruntime", "openvino")
ENGINES = (*DEFAULT_ENGINES, "torch", "torch/compiled")


def make_engine(name: str) -> Engine:
    package, _, variant = name.partition("/")
    if package == "torch":
        from bench.race.pytorch import PyTorch  # Only its own process may import PyTorch.

        return PyTorch(variant)
    return OpenVino(variant) if package == "openvino" else SessionEngine(package, variant)


def parse_provider(text: str) -> tuple[str, dict[str, str]]:
    """Reads `NAME[:KEY=VALUE,...]`."""
    name, _, settings = text.partition(":")
    pairs = (setting.partition("=") for setting in settings.split(",") if setting)
    return name, {key: value for key, _, value in pairs}
