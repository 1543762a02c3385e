"""Operators that move elements, and what they make of an index out of range."""

import numpy as np

from tests.providers.harness.operators.case_graph import CaseRegistry

cases = CaseRegistry()

# One type of each size, since that is all that moving them depends on.
_TYPES = ("int8", "float16", "float32", "int64")
_TRANSPOSES = {
    "matrix": ((67, 129), (1, 0)),
    "heads": ((2, 19, 3, 8), (0, 2, 1, 3)),
    "channels_last": ((2, 5, 7, 9), (0, 2, 3, 1)),
    "six_axes": ((2, 3, 2, 5, 1, 3), (4, 1, 5, 0, 3, 2)),
}
_BAD_INDICES = {"past_the_end": 11, "before_the_start": -12, "valid_in_32_bits": 2**32 + 1}


def _data(graph, *shape):
    return graph.tensor(*shape, scale=20)


@cases.add(_TRANSPOSES, _TYPES)
def transpose(graph, shape, order):
    return graph.Transpose(_data(graph, *shape), perm=order)


@cases.add(types=_TYPES)
def slices(graph):
    x = _data(graph, graph.vary(4, 3), 9, 35)
    stepped = graph.Slice(x, [1, -2], [9, 0], [1, 2], [3, -5])
    parts = graph.node("Split", x, [1, 0, 34], axis=2, outputs=3)
    return [stepped, graph.Reshape(stepped, [-1]), *parts]


@cases.add({"first": 0, "middle": 1, "last": 2}, _TYPES)
def concat(graph, axis):
    shapes = [[length if index == axis else 5 for index in range(3)] for length in (3, 0, 1, 7)]
    first, *others = (_data(graph, *shape) for shape in shapes)
    return graph.Concat(first, *others, first, axis=axis)


@cases.add(types=["float32", "float16"])
def concat_of_many_results(graph):
    """More operands than fit in a kernel's arguments, each of which may be written in place."""
    x = graph.tensor(graph.vary(3, 2), 5)
    return graph.Concat(*(x * graph.number(index) for index in range(70)), axis=1)


@cases.add(types=_TYPES)
def repeats(graph):
    x = _data(graph, 3, 1, graph.vary(7, 2))
    square = _data(graph, 2, 6, 9)
    return [graph.Tile(x, [2, 3, 2]), graph.Expand(x, [2, 3, 5, 1]), graph.Trilu(square, np.int64(1), upper=0)]


@cases.add(["constant", "reflect", "edge", "wrap"], ["float32", "float16"])
def pad(graph, mode):
    x = graph.tensor(2, 3, graph.vary(6, 9), 7)
    return graph.Pad(x, [0, 0, 2, 1, 0, 1, 0, 3], graph.number(1.5) if mode == "constant" else None, mode=mode)


@cases.add(types=["float32", "float16"])
def pixel_shuffles(graph):
    x = graph.tensor(2, 12, 4, 6)
    spread = [graph.DepthToSpace(x, blocksize=2, mode=mode) for mode in ("DCR", "CRD")]
    return [*spread, graph.SpaceToDepth(x, blocksize=2)]


@cases.add(types=_TYPES)
def gathers(graph):
    x = _data(graph, 11, 6, 5)
    return [
        graph.Gather(x, graph.indices(graph.vary(3, 8), 4, size=11)),
        graph.Gather(x, graph.indices(7, size=5, dtype="int32"), axis=2),
        graph.Gather(x, graph.indices(size=6), axis=1),
        graph.GatherElements(x, graph.indices(9, 8, 5, size=6), axis=1),
        graph.GatherND(x, graph.indices(4, 3, 2, size=6)),
        graph.GatherND(x, graph.indices(11, 2, 1, size=6), batch_dims=1),
    ]


@cases.add(types=["float32", "int64"])
def scatters(graph):
    """Repeated indices, whose updates must all count."""
    x = _data(graph, 11, 6)
    rows = graph.input(np.int64(graph.draw.permutation(11)[:4]).reshape(4, 1))
    return [
        graph.ScatterND(x, rows, _data(graph, 4, 6)),
        graph.ScatterND(x, graph.indices(30, 1, size=11), _data(graph, 30, 6), reduction="add"),
        graph.ScatterElements(x, graph.indices(30, 6, size=11), _data(graph, 30, 6), reduction="max"),
    ]


@cases.add(types=["float32"])
def scatter_of_many_updates(graph):
    """More than one block can sort."""
    count = graph.vary(4500, 70)
    return graph.ScatterND(
        graph.tensor(300, 3), graph.indices(count, 1, size=300), graph.tensor(count, 3), reduction="add"
    )


@cases.add(types=["float32"])
def best_of_long_lines(graph):
    x = graph.tensor(2, graph.vary(9001, 600))
    return [*graph.node("TopK", x, [40], outputs=2), graph.Hardmax(x)]


@cases.add(types=["float32"])
def unpooling(graph):
    x = graph.tensor(2, 3, graph.vary(9, 6), 8)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    return graph.MaxUnpool(*graph.node("MaxPool", x, outputs=2, **window), graph.Shape(x), **window)


@cases.add(types=["float32"])
def einsum_with_a_vector(graph):
    batch = graph.vary(3, 2)
    return [
        graph.Einsum(graph.tensor(batch, 9, depth), graph.tensor(batch, depth), equation="bqd,bd->bq")
        for depth in (7, 768)
    ]


@cases.add(_BAD_INDICES, ["float32"], has_bad_value=True)
def bad_index_in_embedding(graph, bad):
    return graph.Relu(graph.Gather(graph.parameter(11, 24), graph.indices(2, 150, size=11, bad=bad)))


@cases.add(_BAD_INDICES, ["float32"], has_bad_value=True)
def bad_index_in_gather_elements(graph, bad):
    return graph.GatherElements(graph.tensor(11, 5), graph.indices(3, 5, size=11, bad=bad))


@cases.add(_BAD_INDICES, ["float32"], has_bad_value=True)
def bad_index_in_gather_nd(graph, bad):
    return graph.GatherND(graph.tensor(11, 11, 3), graph.indices(4, 2, size=11, bad=bad))


@cases.add(_BAD_INDICES, ["float32"], has_bad_value=True)
def bad_index_in_scatter(graph, bad):
    rows = graph.indices(4, 1, size=11, bad=bad)
    return graph.ScatterND(graph.tensor(11, 3), rows, graph.tensor(4, 3), reduction="add")


@cases.add(types=["float32"])
def shape_from_an_input(graph):
    """The inputs keep their shapes while the plan must change, so a replay would be wrong."""
    x = graph.Relu(graph.tensor(4, 6))
    start = graph.run % 3
    return graph.Sigmoid(graph.Slice(x, graph.input([start]), graph.input([start + 1 + graph.run // 3]), [1]))


@cases.add(types=["float32"])
def shape_from_data(graph):
    """The run has to come back to the host in the middle."""
    x = graph.tensor(graph.vary(40, 9), 8)
    chosen = graph.NonZero(graph.Greater(graph.ReduceSum(x, [1], keepdims=0), graph.number(0)))
    return graph.linear(graph.Gather(x, graph.Squeeze(chosen, [0])), 8, 5)
