"""Small transformer encoders."""

import numpy as np
import onnx

from tests.support.builder import Graph

WIDTH, HEADS = 32, 4
LOWEST = np.finfo(np.float32).min


def bias_of(graph, mask, masking):
    keys = graph.Unsqueeze(mask, [1, 2])
    if masking == "scaled":
        return (np.float32(1) - graph.Cast(keys, to=1)) * np.float32(-1e4)
    visible = graph.Cast(keys, to=9)
    if masking in ("causal", "local"):
        positions = graph.Range(np.int64(0), graph.Gather(graph.Shape(mask), np.int64(1)), np.int64(1))
        distances = graph.Unsqueeze(positions, [1]) - positions
        near = (
            graph.GreaterOrEqual(distances, np.int64(0))
            if masking == "causal"
            else graph.Less(graph.Abs(distances), np.int64(2))
        )
        visible = graph.And(visible, near)
    return graph.Where(visible, np.float32(0), LOWEST)


def layer(graph, rows, bias, normalizes_first):
    def normalized(values):
        return graph.LayerNormalization(values, graph.weights(WIDTH), graph.weights(WIDTH))

    def heads(values, order):
        projected = values @ graph.weights(WIDTH, WIDTH) + graph.weights(WIDTH)
        return graph.Transpose(graph.Reshape(projected, [0, 0, HEADS, -1]), perm=order)

    source = normalized(rows) if normalizes_first else rows
    scores = heads(source, [0, 2, 1, 3]) @ heads(source, [0, 2, 3, 1])
    attended = graph.Transpose(graph.Softmax(scores + bias) @ heads(source, [0, 2, 1, 3]), perm=[0, 2, 1, 3])
    rows = graph.Reshape(attended, [0, 0, -1]) @ graph.weights(WIDTH, WIDTH) + rows
    rows = rows if normalizes_first else normalized(rows)
    return graph.Tanh(rows @ graph.weights(WIDTH, 48)) @ graph.weights(48, WIDTH) + rows


def pooled(graph, rows, mask, pooling):
    weights = graph.Unsqueeze(mask, [2])
    if pooling == "mean":
        return graph.ReduceSum(rows * graph.Cast(graph.Expand(weights, graph.Shape(rows)), to=1), [1])
    if pooling == "largest":
        return graph.ReduceMax(graph.Where(graph.Cast(weights, to=9), rows, np.float32(-1e9)), axes=[1])
    if pooling == "other weights":
        return graph.ReduceSum(rows * (np.float32(1) - graph.Cast(weights, to=1)), [1])
    return rows if pooling == "none" else graph.Gather(rows, np.int64(0 if pooling == "first" else -1), axis=1)


def save_text_encoder(path, is_pooled, masking="selected"):
    """For 300 tokens, under the names that exporters give. It returns the first token's row, or every token's."""
    graph = Graph(opset=18)
    tokens, mask = (graph.input(np.ones((1, 5), np.int64), ["texts", "tokens"]) for _ in range(2))
    rows, bias = graph.Gather(graph.weights(300, WIDTH), tokens), bias_of(graph, mask, masking)
    rows = layer(graph, layer(graph, rows, bias, False), bias, False)
    model = onnx.load_from_string(graph.build(graph.Gather(rows, np.int64(0), axis=1) if is_pooled else rows).data)
    names = {"input0": "input_ids", "input1": "attention_mask"}
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    for value in model.graph.input:
        value.name = names[value.name]
    onnx.save(model, path)
    return path
