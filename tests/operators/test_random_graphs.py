"""Random graphs in which buffers are viewed, shared and overwritten, under each way of managing memory.

Every step is computed in NumPy as it is added. The data is small whole numbers, so results have to be exact.
"""

from typing import NamedTuple

import numpy as np
import pytest

from tests.support import EXACT, Graph, Value, assert_outputs_match, element_type, open_session

MIN = -(2**63)


class Known(NamedTuple):
    """A value of the graph, with what it has to hold."""

    value: Value
    data: np.ndarray


class RandomGraph:
    """The structure depends only on `seed`, and the values of the inputs only on `shift`."""

    def __init__(self, seed, shift):
        self.graph = Graph(opset=18, seed=seed)
        self.draw = self.graph.draw
        # Equal sizes let a value meet its own transpose, and let a planner mistake one buffer for another.
        shape = (self.draw.choice([3, 4, 9]),) * 3
        inputs = [self.whole_numbers(shape) + shift for _ in range(2)]
        dims = [None] * 3 if self.draw.chance(0.3) else None
        self.known = [Known(self.graph.input(data, dims), data) for data in inputs]
        self.known.append(self.constant(shape))
        for _ in range(self.draw.integer(6, 24)):
            self.grow()

    def whole_numbers(self, shape):
        return self.draw.integers(shape, -3, 3, "float32")

    def constant(self, shape):
        data = self.whole_numbers(shape)
        return Known(self.graph.constant(data), data)

    def grow(self):
        steps = [self.unary, self.binary] * 3 + [self.transpose, self.reshape, self.slice, self.expand, self.split]
        steps += [self.concat, self.reduce, self.product, self.scatter, self.select_by_value]
        # Recent values make long chains, and old ones make long lifetimes.
        source = self.draw.choice(self.known[-2:] if self.draw.chance(0.6) else self.known)
        results = self.draw.choice(steps)(*source)
        # What is too large stays in the graph as dead code.
        self.known += [Known(value, data) for value, data in results if data.size < 6000]

    def partner(self, fits):
        return self.draw.choice([known for known in self.known if fits(known.data.shape)])

    def unary(self, x, data):
        graph = self.graph
        options = [
            lambda: (-x, -data),
            lambda: (graph.Relu(x), np.maximum(data, 0)),
            lambda: (graph.Abs(x), abs(data)),
            lambda: (graph.Identity(x), data),
            lambda: (x + 1.0, data + 1),
            lambda: (graph.Clip(x, -2.0, 5.0), data.clip(-2, 5)),
            lambda: (graph.CastLike(graph.Cast(x, to=element_type("int32")), x), data),
        ]
        return [self.draw.choice(options)()]

    def binary(self, x, data):
        def broadcasts(shape):
            return all(a == b or 1 in (a, b) for a, b in zip(shape, data.shape, strict=True))

        other = self.partner(broadcasts)
        operator, function = self.draw.choice([("Add", np.add), ("Sub", np.subtract), ("Max", np.maximum)])
        if self.draw.chance(0.5):
            return [(self.graph.node(operator, x, other.value)[0], function(data, other.data))]
        return [(self.graph.node(operator, other.value, x)[0], function(other.data, data))]

    def transpose(self, x, data):
        perm = self.draw.permutation(3)
        return [(self.graph.Transpose(x, perm=perm), data.transpose(perm))]

    def reshape(self, x, data):
        shape = [data.shape[axis] for axis in self.draw.permutation(3)]
        return [(self.graph.Reshape(x, shape), data.reshape(shape))]

    def slice(self, x, data):
        axis = self.draw.integer(0, 2)
        start, end, step = self.draw.choice([(-1, MIN, -1), (0, 1, 1), (-2, 999, 1), (0, 999, 2)])
        kept = np.arange(data.shape[axis])[start:end:step]
        return [(self.graph.Slice(x, [start], [end], [axis], [step]), data.take(kept, axis))]

    def expand(self, x, data):
        shape = [max(data.shape) if size == 1 else size for size in data.shape]
        return [(self.graph.Expand(x, shape), np.broadcast_to(data, shape))]

    def split(self, x, data):
        axis = int(np.argmax(data.shape))
        if data.shape[axis] < 2:
            return []
        parts = self.graph.node("Split", x, axis=axis, num_outputs=2, outputs=2)
        return zip(parts, np.array_split(data, 2, axis), strict=True)

    def concat(self, x, data):
        axis = self.draw.integer(0, 2)
        other = self.partner(lambda shape: all(shape[i] == data.shape[i] for i in range(3) if i != axis))
        return [(self.graph.Concat(x, other.value, axis=axis), np.concatenate([data, other.data], axis))]

    def reduce(self, x, data):
        axis = self.draw.integer(0, 2)
        return [(self.graph.ReduceMax(x, [axis]), data.max(axis, keepdims=True))]

    def product(self, x, data):
        # One entry in each column keeps the values from growing past what float32 holds exactly.
        size = data.shape[2]
        weights = -np.eye(size, dtype=np.float32)[self.draw.permutation(size)]
        return [(x @ weights, data @ weights)]

    def scatter(self, x, data):
        updates = self.constant((1, *data.shape[1:]))
        return [(self.graph.ScatterND(x, [[0]], updates.value), np.concatenate([updates.data, data[1:]]))]

    def select_by_value(self, x, data):
        """Adds the number of non-zero elements, by way of a tensor whose size no plan can know beforehand."""
        count = self.graph.Shape(self.graph.NonZero(x), start=1)
        return [(x + self.graph.CastLike(count, x), data + np.float32(np.count_nonzero(data)))]

    def finish(self):
        """The model and its expected outputs, which may include an input, an initializer or one value twice."""
        outputs = [self.known[-1], *(self.draw.choice(self.known) for _ in range(self.draw.integer(1, 4)))]
        if self.draw.chance(0.3):
            outputs.append(self.draw.choice(outputs))
        return self.graph.build(*(output.value for output in outputs)), [output.data for output in outputs]


MEMORY_SETTINGS = [
    {"enable_cpu_mem_arena": arena, "enable_mem_pattern": pattern}
    for arena in (True, False)
    for pattern in (True, False)
]


def check_runs(session, runs, context):
    """Looks at the results only after the last run, when any that still belong to the session are overwritten."""
    results = []
    for model, _ in runs:
        feeds = {name: array.copy() for name, array in model.feeds.items()}
        results.append(session.run(None, feeds))
        assert_outputs_match(list(feeds.values()), list(model.feeds.values()), EXACT, f"{context}, inputs afterwards")
    for outputs, (_, expected) in zip(results, runs, strict=True):
        assert_outputs_match(outputs, expected, EXACT, context)


@pytest.mark.parametrize("seed", range(100))
def test_random_graph(seed):
    first, second = (RandomGraph(seed, shift).finish() for shift in (0, 1))
    for level in ("disabled", "all"):
        for settings in MEMORY_SETTINGS:
            check_runs(open_session(first[0], level, **settings), [first, second], f"level {level}, {settings}")


@pytest.mark.parametrize("settings", MEMORY_SETTINGS, ids=str)
def test_every_output_is_memory_of_its_own(settings):
    graph = Graph()
    x, table = graph.input([1.0, 2.0]), graph.constant([3.0, 4.0])
    total = x + table
    model = graph.build(x, table, total, total, graph.Identity(total), graph.Reshape(x, [2]))
    expected = [np.float32(values) for values in ([1, 2], [3, 4], [4, 6], [4, 6], [4, 6], [1, 2])]
    session = open_session(model, **settings)
    for _ in range(2):
        for output, wanted in zip(session.run(None, model.feeds), expected, strict=True):
            np.testing.assert_array_equal(output, wanted)
            output[...] = -1
