"""The passes that save launches between the projections and the attention."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.support import Graph, Tolerance
from tests.support.layers import CONTRIB

CLOSE = Tolerance(1e-4, 1e-4)
BATCH, TOKENS, WIDTH, SIZE = 2, 5, 16, 8


def count_rotations(model):
    check_on_device(model, CLOSE)
    return sum(node.op.startswith("Rotate") for node in cuda_session(model.data).get_placement())


def tokens_of(graph):
    return graph.random_input(BATCH, TOKENS, WIDTH, dims=["batch", "tokens", WIDTH])


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("interleaved", [0, 1])
def test_group_query_attention_rotates_once(is_packed, interleaved):
    graph = Graph(opset=21)
    x = tokens_of(graph)
    widths = [heads * SIZE for heads in ([8] if is_packed else [4, 2, 2])]
    operands = [x @ graph.weights(WIDTH, width) + graph.weights(width) for width in widths]
    lengths = graph.input(np.int32([TOKENS - 1] * BATCH)), graph.input(np.int32(TOKENS))
    tables = [graph.weights(9, SIZE // 2) for _ in range(2)]
    attributes = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "rotary_interleaved": interleaved}
    operands += [None] * (5 - len(operands))
    results = graph.node("GroupQueryAttention", *operands, *lengths, *tables, outputs=3, domain=CONTRIB, **attributes)
    assert count_rotations(graph.build(*results)) == 1


@pytest.mark.parametrize("heads_first", [False, True])
@pytest.mark.parametrize("miss", [None, "other tables", "a table for each head", "apart", "keys first"])
def test_spelled_out_rotations_merge_if_they_are_alike(heads_first, miss):
    graph = Graph()
    x = tokens_of(graph)
    parts = graph.node("Split", x @ graph.weights(WIDTH, 6 * SIZE), [2 * SIZE] * 3, outputs=3, axis=2)
    shape = [2 if miss == "a table for each head" else 1, TOKENS, SIZE]
    shape[:2] = shape[:2] if heads_first else shape[1::-1]
    cosines, sines = (
        graph.random_input(*shape, dims=["tokens" if size == TOKENS else size for size in shape]) for _ in range(2)
    )

    def rotated(part, table):
        heads = graph.Reshape(part, [0, 0, 2, SIZE])
        heads = graph.Transpose(heads, perm=[0, 2, 1, 3]) if heads_first else heads
        first, second = (graph.Slice(heads, [start], [start + SIZE // 2], [3]) for start in (0, SIZE // 2))
        return heads * table + graph.Concat(-second, first, axis=3) * sines

    order = {"apart": (0, 2, 1), "keys first": (2, 1, 0)}.get(miss, (0, 1, 2))
    queries = rotated(parts[order[0]], cosines)
    keys = rotated(parts[order[1]], sines if miss == "other tables" else cosines)
    model = graph.build(graph.Sin(queries), graph.Cos(keys), graph.Abs(parts[order[2]]))
    assert count_rotations(model) == (1 if miss in (None, "keys first") else 2)


@pytest.mark.parametrize("sizes", [[0, 0, 3, SIZE], [-1, 3, SIZE]], ids=["heads", "merged rows"])
def test_a_product_of_swapped_rows_needs_no_copy_of_its_own(gpu, sizes):
    graph = Graph()
    swapped = graph.Transpose(tokens_of(graph), perm=[1, 0, 2])
    heads = graph.Reshape(swapped @ graph.weights(WIDTH, 3 * SIZE) + graph.weights(3 * SIZE), sizes)
    check_on_device(graph.build(graph.Sin(heads)), CLOSE)
    copies = 0 if len(sizes) == 4 else 1
    assert (gpu.products, gpu.launches) == (1, 1 + copies)
