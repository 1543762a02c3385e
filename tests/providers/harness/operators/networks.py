"""Whole layers of real networks, and control flow around them."""

import numpy as np

from tests.providers.harness.case import REQUIRED_SHARE
from tests.providers.harness.operators.case_graph import CaseRegistry
from tests.support.builder import Graph, element_type

cases = CaseRegistry()

_WIDTH = 128
_HEADS = 4
_HEAD_SIZE = _WIDTH // _HEADS


def smallest_network() -> bytes:
    """One layer, on the input that `environment_cycles` gives it."""
    graph = Graph()
    return graph.build(graph.Relu(graph.random_input(16, 64) @ graph.weights(64, 64) + graph.weights(64))).data


def _project_heads(graph, x, heads=_HEADS):
    projected = graph.linear(x, _WIDTH, heads * _HEAD_SIZE)
    return graph.Transpose(graph.Reshape(projected, [0, 0, heads, _HEAD_SIZE]), perm=[0, 2, 1, 3])


def _join_heads(graph, heads):
    return graph.linear(graph.Reshape(graph.Transpose(heads, perm=[0, 2, 1, 3]), [0, 0, _WIDTH]), _WIDTH, _WIDTH)


@cases.add(slack=4, required_share=REQUIRED_SHARE)
def resnet_stage(graph):
    x = graph.Relu(graph.convolve(graph.tensor(graph.vary(1, 3), 3, 56, 56), 3, 64, 7, 7, strides=[2, 2]))
    x = graph.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    for _ in range(2):
        narrow = graph.Relu(graph.convolve(graph.Relu(graph.convolve(x, 64, 32, 1, 1)), 32, 32, 3, 3))
        x = graph.Relu(graph.convolve(narrow, 32, 64, 1, 1) + x)
    return graph.linear(graph.Flatten(graph.GlobalAveragePool(x)), 64, 10)


@cases.add(slack=4, required_share=REQUIRED_SHARE)
def bert_layer(graph):
    def normalized(x):
        return graph.LayerNormalization(x, graph.number(graph.draw.positive((_WIDTH,)) / 2), graph.parameter(_WIDTH))

    batch, tokens = graph.vary(2, 1), graph.vary(16, 29)
    x = normalized(graph.Gather(graph.parameter(100, _WIDTH), graph.indices(batch, tokens, size=100)))
    is_word = np.arange(tokens) < graph.draw.integers((batch, 1), 1, tokens)
    mask = graph.Cast(graph.feed(is_word.astype(np.int64), (batch, tokens)), to=element_type(graph.dtype))
    bias = graph.Unsqueeze((graph.number(1) - mask) * graph.number(-1e4), [1, 2])

    query, key, value = (_project_heads(graph, x) for _ in range(3))
    scores = query @ graph.Transpose(key, perm=[0, 1, 3, 2]) / graph.number(_HEAD_SIZE) + bias
    x = normalized(_join_heads(graph, graph.Softmax(scores) @ value) + x)
    return normalized(graph.linear(graph.Gelu(graph.linear(x, _WIDTH, 4 * _WIDTH)), 4 * _WIDTH, _WIDTH) + x)


@cases.add(slack=4)
def decoder_layer(graph):
    """A prompt, and then a cache that is longer in every run."""
    tokens, past_tokens = (9, 0) if graph.run == 0 else (1, 8 + graph.run)
    x = graph.input(graph.draw((1, tokens, _WIDTH)).astype(graph.dtype), [1, None, _WIDTH])
    past = [
        graph.input(graph.draw((1, 2, past_tokens, _HEAD_SIZE)).astype(graph.dtype), [1, 2, None, _HEAD_SIZE])
        for _ in range(2)
    ]
    gain = graph.number(graph.draw.positive((_WIDTH,)) / 2)

    normal = graph.RMSNormalization(x, gain)
    new = [_project_heads(graph, normal, heads) for heads in (_HEADS, 2, 2)]
    attended, *present = graph.node("Attention", *new, None, *past, is_causal=1, outputs=3)
    x = _join_heads(graph, attended) + x

    normal = graph.RMSNormalization(x, gain)
    gated = graph.Swish(graph.linear(normal, _WIDTH, 200)) * graph.linear(normal, _WIDTH, 200)
    return [graph.linear(gated, 200, _WIDTH) + x, *present]


@cases.add(types=["float32"])
def branch_that_changes(graph):
    x = graph.linear(graph.tensor(6, 32), 32, 32)
    taken, other = graph.subgraph(), graph.subgraph()
    then_branch = taken.as_body(taken.Relu(taken.MatMul(x, taken.weights(32, 32))))
    chosen = graph.If(graph.input(graph.run % 3 != 2), then_branch=then_branch, else_branch=other.as_body(other.Neg(x)))
    return chosen + x


@cases.add(types=["float32"], slack=4)
def loop_of_changing_length(graph):
    body = graph.subgraph()
    _, condition, state = body.input(np.int64(0)), body.input(True), body.random_input(6, 32)
    next_state = body.Tanh(state @ body.weights(32, 32))
    body_graph = body.as_body(body.Identity(condition), next_state, body.Neg(next_state))
    start = graph.Relu(graph.tensor(6, 32))
    return graph.node("Loop", graph.input(np.int64(1 + graph.run)), True, start, body=body_graph, outputs=2)


@cases.add(types=["float32"])
def text_between_products(graph):
    """No accelerator has strings, so the graph is split between it and `cpu`."""
    first = graph.linear(graph.tensor(graph.vary(5, 12), 32), 32, 32)
    spelled = graph.Cast(first, to=element_type(object))
    return graph.linear(graph.Cast(spelled, to=element_type("float32")), 32, 32) + first
