"""The engines that can race, each behind its own Python API.

Constructing an engine imports its library, and `load` opens a model. They are apart so that only the second is timed.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from bench.models.inputs import Feeds

# One inference. Its outputs may be overwritten by the next.
Run = Callable[[], Sequence[NDArray[Any]]]


class Engine(Protocol):
    version: str

    def load(self, model: Path, feeds: Feeds, threads: int) -> Run:
        """Opens the model, and binds it to its inputs."""


class Sardonyx:
    """In its default configuration."""

    def __init__(self) -> None:
        self._library = importlib.import_module("sardonyx")
        self.version: str = self._library.__version__

    def load(self, model: Path, feeds: Feeds, threads: int) -> Run:
        options = self._library.SessionOptions()
        options.intra_op_num_threads = threads
        session = self._library.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        return functools.partial(session.run, None, feeds)


class OnnxRuntime:
    """With every optimisation, which is its default."""

    def __init__(self) -> None:
        self._library = importlib.import_module("onnxruntime")
        self.version: str = self._library.__version__

    def load(self, model: Path, feeds: Feeds, threads: int) -> Run:
        options = self._library.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = self._library.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        # Naming the outputs saves it listing them on every call.
        output_names = [output.name for output in session.get_outputs()]
        return functools.partial(session.run, output_names, feeds)


class OpenVino:
    """Tuned for latency, compiled for the shapes of the inputs, and held to float32."""

    def __init__(self) -> None:
        # The package imports its optional model converter if it can, and that import uploads a usage event.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        library = importlib.import_module("openvino")
        self.version: str = library.__version__.partition("-")[0]
        self._core = library.Core()
        self._core.get_versions("CPU")  # Loads the CPU plugin, which is an import in all but name.

    def load(self, model: Path, feeds: Feeds, threads: int) -> Run:
        network = self._core.read_model(model)
        network.reshape({name: list(array.shape) for name, array in feeds.items()})
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = self._core.compile_model(network, "CPU", settings).create_infer_request()
        return functools.partial(request.infer, feeds, share_inputs=True, share_outputs=True)


# Each name is also that of the engine's Python package.
ENGINES: dict[str, Callable[[], Engine]] = {"sardonyx": Sardonyx, "onnxruntime": OnnxRuntime, "openvino": OpenVino}
