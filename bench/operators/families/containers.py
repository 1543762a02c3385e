"""Control flow, sequences and optionals."""

from collections.abc import Iterator

import numpy as np
from onnx import GraphProto, parser

from bench.operators.case import MATRIX, Case, sample


def cases() -> Iterator[Case]:
    yield from _control_flow()
    yield from _sequences()
    yield from (Case(name, [sample(MATRIX)]) for name in ("Optional", "OptionalGetElement", "OptionalHasElement"))


def _body(text: str) -> GraphProto:
    return parser.parse_graph(f"body {text}")


def _control_flow() -> Iterator[Case]:
    branch = _body("() => (float[1] y) { y = Constant<value_floats = [1.0]>() }")
    yield Case("If", [np.array(True)], {"then_branch": branch, "else_branch": branch})
    for turns, width in ((1000, 16), (50, 20_000)):
        state = sample((width,))
        body = _body("(int64 turn, bool go, float[?] x) => (bool on, float[?] y) { on = Identity(go)  y = Tanh(x) }")
        yield Case("Loop", [np.array(turns), np.array(True), state], {"body": body}, fed=3)
        body = _body(
            "(float[?] sum, float[?] row) => (float[?] next, float[?] y) { next = Add(sum, row)  y = Neg(next) }"
        )
        yield Case("Scan", [state, sample((turns, width))], {"body": body, "num_scan_inputs": 1}, fed=2, outputs=2)


def _sequences() -> Iterator[Case]:
    yield Case("SequenceEmpty", [])
    for count, width in ((500, 16), (8, 50_000)):
        table = sample((count, width))
        rows = list(table)
        yield Case("SplitToSequence", [table])
        yield Case("SequenceConstruct", rows[:4], fed=4)
        yield Case("ConcatFromSequence", [rows], {"axis": 0})
        yield Case("SequenceAt", [rows, np.int64(3)])
        yield Case("SequenceInsert", [rows, rows[0]], fed=2)
        yield from (Case(name, [rows]) for name in ("SequenceErase", "SequenceLength"))
        yield Case("SequenceMap", [rows], {"body": _body("(float[?] x) => (float[?] y) { y = Neg(x) }")})
