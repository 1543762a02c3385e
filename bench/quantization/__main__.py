"""Prints each quantised file's size, its error on inputs that no tool saw, and its speed on Sardonyx."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import sardonyx
from bench.models.decoder_steps import Stepper
from bench.models.inputs import Feeds
from bench.quantization.subjects import SUBJECTS, Subject
from bench.quantization.tools import TOOLS

_ROUNDS = 21


def _first_output(session: Any, subject: Subject, feeds: Feeds) -> NDArray[np.float32]:
    if subject.is_decoder:
        return Stepper(session, subject.model.parent)(feeds["input_ids"][0])
    return np.asarray(session.run(None, feeds)[0])


def _outputs(session: Any, subject: Subject) -> NDArray[np.float32]:
    return np.concatenate([_first_output(session, subject, feeds) for feeds in subject.held_out])


def _perplexity(logits: NDArray[np.float32], subject: Subject) -> float:
    tokens = np.concatenate([feeds["input_ids"] for feeds in subject.held_out])
    scores = logits.reshape(*tokens.shape, -1)[:, :-1]
    scores = scores - scores.max(axis=-1, keepdims=True)
    chosen = np.take_along_axis(scores, tokens[:, 1:, None], axis=-1)[..., 0]
    return float(np.exp(np.mean(np.log(np.exp(scores).sum(axis=-1)) - chosen)))


def _speed_up(original: Callable[[], object], quantized: Callable[[], object]) -> float:
    """The two take turns, so that the machine's moods reach both."""

    def seconds(action: Callable[[], object]) -> float:
        action()
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return statistics.median(seconds(original) / seconds(quantized) for _ in range(_ROUNDS))


def _compare(name: str, only: str) -> None:
    subject = SUBJECTS[name]()
    original = sardonyx.InferenceSession(subject.model)
    expected = _outputs(original, subject)
    print(f"\n{name}" + (f", whose perplexity is {_perplexity(expected, subject):.2f}" if subject.is_decoder else ""))
    print(
        "| Tool | MB | Error | Error on ONNX Runtime | Times as fast |"
        + " One token | Perplexity |" * subject.is_decoder
    )

    def speed_up(session: Any, feeds: Feeds) -> str:
        ratio = _speed_up(
            lambda: _first_output(original, subject, feeds), lambda: _first_output(session, subject, feeds)
        )
        return f"{ratio:.2f}"

    for label, tool in TOOLS[name].items():
        if only not in label:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.onnx"
            tool(subject, path)
            session = sardonyx.InferenceSession(path)
            outputs = [_outputs(each, subject) for each in (session, onnxruntime.InferenceSession(path))]
            cells = [label, f"{sum(file.stat().st_size for file in path.parent.glob('model.onnx*')) / 1e6:.1f}"]
            cells += [
                f"{np.sqrt(np.square(each - expected).sum() / np.square(expected).sum()):.4f}" for each in outputs
            ]
            cells.append(speed_up(session, subject.held_out[0]))
            if subject.is_decoder:
                cells += [
                    speed_up(session, {"input_ids": np.array([[100]])}),
                    f"{_perplexity(outputs[0], subject):.2f}",
                ]
            print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench quantization", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"any of {', '.join(SUBJECTS)} (default: all)")
    parser.add_argument("--only", default="", metavar="TEXT", help="take the tools whose name has this")
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    for name in arguments.models or SUBJECTS:
        _compare(name, arguments.only)


if __name__ == "__main__":
    main()
