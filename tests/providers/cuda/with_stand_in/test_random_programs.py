"""Random nests of control flow, with inputs and outputs bound in random places, give what `cpu` gives."""

import random

import numpy as np
import pytest

import sardonyx
from sardonyx import OrtValue
from tests.providers.cuda.device_checks import cpu_outputs
from tests.support import LEVELS, Graph, Sampler, Tolerance, assert_outputs_match, element_type

WIDTH = 8
DIMS = ["rows", WIDTH]
CLOSE = Tolerance(2e-3, 2e-3)


class Writer:
    """Adds nodes to a graph. Every value in `known` is a float32 matrix of `DIMS`, and `count` is a small integer."""

    def __init__(self, graph, known, count, rng, depth=0):
        self.graph, self.known, self.count, self.rng, self.depth = graph, list(known), count, rng, depth

    def pick(self):
        return self.rng.choice(self.known[-3:] if self.rng.random() < 0.6 else self.known)

    def write(self, steps):
        plain = [self.layer, self.sum, self.view, self.on_host, self.rotation, self.through_sequence]
        nesting = [self.choice, self.loop, self.scan] if self.depth < 2 else []
        for _ in range(steps):
            self.known += self.rng.choice(plain + nesting)()
        return self

    def results(self, count):
        return [self.graph.Identity(self.pick()) for _ in range(count)]

    def within(self, body, inputs=(), count=None):
        nested = Writer(body, [*self.known, *inputs], count or self.count, self.rng, self.depth + 1)
        return nested.write(self.rng.randrange(3))

    def layer(self):
        return [self.graph.Tanh(self.graph.MatMul(self.pick(), self.graph.weights(WIDTH, WIDTH)))]

    def sum(self):
        return [self.graph.Add(self.pick(), self.pick()) * 0.5]

    def view(self):
        return [self.graph.Reshape(self.graph.Transpose(self.pick()), [-1, WIDTH])]

    def on_host(self):
        wide = self.graph.Cast(self.pick(), to=element_type("float64"))
        return [self.graph.Cast(wide @ np.eye(WIDTH)[::-1].copy(), to=element_type("float32"))]

    def rotation(self):
        graph, x = self.graph, self.pick()
        cut = graph.Unsqueeze(graph.Add(self.count, np.int64(1)), [0])
        return [graph.Concat(graph.Slice(x, cut, [WIDTH], [1]), graph.Slice(x, [0], cut, [1]), axis=1)]

    def through_sequence(self):
        return [self.graph.SequenceAt(self.graph.SequenceConstruct(self.pick(), self.pick()), np.int64(1))]

    def choice(self):
        graph = self.graph
        if self.rng.random() < 0.5:
            condition = graph.Greater(self.count, np.int64(1))
        else:
            condition = graph.Greater(graph.ReduceSum(self.known[0], keepdims=0), np.float32(0))
        first, second = (body.as_body(*self.within(body).results(2)) for body in (graph.subgraph(), graph.subgraph()))
        return graph.node("If", condition, outputs=2, then_branch=first, else_branch=second)

    def loop(self):
        body = self.graph.subgraph()
        turn, condition = body.input(np.int64(0)), body.input(np.bool_(True))
        carried = [body.random_input(2, WIDTH, dims=DIMS) for _ in range(2)]
        results = body.as_body(condition, *self.within(body, carried, turn).results(3))
        turns = self.graph.Add(self.count, np.int64(1))
        *last, every = self.graph.node("Loop", turns, None, self.pick(), self.pick(), outputs=3, body=results)
        return [*last, self.graph.ReduceMean(every, axes=[0], keepdims=0)]

    def scan(self):
        graph, body, axis = self.graph, self.graph.subgraph(), self.rng.randrange(3)
        parts = graph.Concat(*(graph.Unsqueeze(self.pick(), [axis]) for _ in range(2)), axis=axis)
        results = body.as_body(
            *self.within(body, [body.random_input(2, WIDTH, dims=DIMS) for _ in range(2)]).results(2)
        )
        along = {"num_scan_inputs": 1, "scan_input_axes": [axis], "scan_output_axes": [2 - axis]}
        last, every = graph.node("Scan", self.pick(), parts, outputs=2, body=results, **along)
        return [last, graph.ReduceMax(every, axes=[2 - axis], keepdims=0)]


def random_program(rng):
    graph = Graph()
    inputs = [graph.random_input(2, WIDTH, dims=DIMS) for _ in range(2)]
    return graph.build(*Writer(graph, inputs, graph.input(np.int64(0)), rng).write(rng.randint(1, 4)).results(3))


def run_bound(session, feeds, rng):
    binding = session.io_binding()
    given = [OrtValue.ortvalue_from_numpy(array.copy(), rng.choice(["cpu", "cuda"])) for array in feeds.values()]
    for name, value in zip(feeds, given, strict=True):
        binding.bind_ortvalue_input(name, value)
    reusable = given[:2]
    for output in session.get_outputs():
        device, way = rng.choice(["cpu", "cuda"]), rng.randrange(4)
        if way == 0:
            binding.bind_output(output.name, device)
        elif way == 1 and reusable:
            binding.bind_ortvalue_output(output.name, reusable.pop())
        else:
            blank = np.full(given[0].shape(), np.nan, np.float32)
            binding.bind_ortvalue_output(output.name, OrtValue.ortvalue_from_numpy(blank, device))
    session.run_with_iobinding(binding)
    return binding.get_outputs()


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program(gpu, seed):
    rng = random.Random(seed)
    gpu.breaks_patches = rng.random() < 0.2
    model = random_program(rng)
    options = sardonyx.SessionOptions()
    options.graph_optimization_level = rng.choice(list(LEVELS.values()))
    options.execution_mode = rng.choice([sardonyx.ExecutionMode.ORT_SEQUENTIAL, sardonyx.ExecutionMode.ORT_PARALLEL])
    memory = rng.choice([{}, {}, {"arena": 0}, {"gpu_mem_limit": 1 << 26}])
    session = sardonyx.InferenceSession(model.data, options, [("CUDAExecutionProvider", memory)])

    draw, kept = Sampler(seed), []
    for _ in range(10):
        rows = rng.choice([0, 1, 3, 3, 3, 10, 11])
        variant = model.with_inputs(draw((rows, WIDTH)), draw((rows, WIDTH)), np.int64(rng.randrange(3)))
        kept.append((variant, run_bound(session, variant.feeds, rng)))
    for variant, results in kept:
        assert_outputs_match([result.numpy() for result in results], cpu_outputs(variant), CLOSE)
