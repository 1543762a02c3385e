"""ONNX Runtime behind our own routes, gate and web server: `peer MODEL CALLERS THREADS`."""

import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import onnxruntime

from sardonyx import Batcher
from sardonyx.serving import Limits, create_app
from sardonyx.serving._catalog import TensorModel
from sardonyx.serving._web_server import listen, serve


class _Peer:
    def __init__(self, model: Path, callers: int, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(model, options)
        self._callers = ThreadPoolExecutor(callers)
        self.get_outputs = self._session.get_outputs

    def submit(self, output_names: Sequence[str], feed: Mapping[str, object]) -> Future[list[Any]]:
        return self._callers.submit(self._session.run, output_names, feed)


def main() -> None:
    model, app = Path(sys.argv[1]), create_app([])
    app.state.models[model.stem] = TensorModel(cast(Batcher, _Peer(model, *map(int, sys.argv[2:]))))
    serve(app, listen("127.0.0.1", 0), Limits.timeout)


if __name__ == "__main__":
    main()
