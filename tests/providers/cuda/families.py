"""Small networks with the layers of common models, and sizes that leave a remainder in every tile."""

from functools import partial

import numpy as np

from tests.support import Graph, element_type

CONTRIB = {"domain": "com.microsoft"}


class Network:
    """Adds layers with random weights of one type to a graph."""

    def __init__(self, dtype):
        self.graph, self.dtype = Graph(opset=20), np.dtype(dtype)

    def input(self, *shape):
        return self.graph.input(self.graph.draw(shape, self.dtype))

    def number(self, value):
        return np.asarray(value, self.dtype)

    def vector(self, size):
        return self.graph.draw.weights((size,), 4, self.dtype)

    def conv(self, x, channels, filters, size, stride=1, group=1, axes=2):
        shape = (filters, channels // group, *[size] * axes)
        weights = self.graph.draw.weights(shape, np.prod(shape[1:]), self.dtype)
        window = {"strides": [stride] * axes, "pads": [size // 2] * 2 * axes}
        return self.graph.Conv(x, weights, self.vector(filters), group=group, **window)

    def linear(self, x, depth, width):
        return x @ self.graph.draw.weights((depth, width), depth, self.dtype) + self.vector(width)

    def layer_norm(self, x, width):
        return self.graph.LayerNormalization(x, self.vector(width) + self.number(1), self.vector(width))

    def classifier(self, x, channels):
        weights = self.graph.draw.weights((10, channels), channels, self.dtype)
        pooled = self.graph.Flatten(self.graph.GlobalAveragePool(x))
        return self.graph.build(self.graph.Gemm(pooled, weights, self.vector(10), transB=1))

    def encoder_layer(self, x, width, heads, mask=None):
        graph = self.graph
        queries, keys, values = (
            graph.Transpose(graph.Reshape(self.linear(x, width, width), [0, 0, heads, -1]), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = queries @ keys * self.number((width / heads) ** -0.5)
        attended = graph.Softmax(scores if mask is None else scores + mask) @ values
        merged = graph.Reshape(graph.Transpose(attended, perm=[0, 2, 1, 3]), [0, 0, width])
        x = self.layer_norm(x + self.linear(merged, width, width), width)
        return self.layer_norm(x + self.linear(graph.Gelu(self.linear(x, width, 50)), 50, width), width)


def resnet(dtype):
    net = Network(dtype)
    relu = net.graph.Relu
    x = relu(net.conv(net.input(2, 3, 29, 23), 3, 8, 7, stride=2))
    x = net.graph.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    inner = relu(net.conv(relu(net.conv(x, 8, 12, 1)), 12, 12, 3, stride=2))
    x = relu(net.conv(inner, 12, 12, 1) + net.conv(x, 8, 12, 1, stride=2))
    return net.classifier(relu(net.conv(x, 12, 12, 3, group=2) + x), 12)


def efficientnet(dtype):
    """With the ReLU6 of MobileNet too."""
    net = Network(dtype)
    graph = net.graph
    x = graph.Clip(net.conv(net.input(2, 3, 21, 27), 3, 6, 3, stride=2), net.number(0), net.number(6))
    wide = net.conv(x, 6, 18, 1)
    wide = net.conv(wide * graph.Sigmoid(wide), 18, 18, 5, group=18)
    wide = wide * graph.Sigmoid(wide)
    gate = graph.Sigmoid(net.conv(graph.Relu(net.conv(graph.GlobalAveragePool(wide), 18, 4, 1)), 4, 18, 1))
    return net.classifier(net.conv(wide * gate, 18, 6, 1) + x, 6)


def convnext(dtype):
    net = Network(dtype)
    graph = net.graph
    x = net.conv(net.input(1, 3, 26, 22), 3, 12, 4, stride=4)
    pixels = net.layer_norm(graph.Transpose(net.conv(x, 12, 12, 7, group=12), perm=[0, 2, 3, 1]), 12)
    pixels = net.linear(graph.Gelu(net.linear(pixels, 12, 30)), 30, 12)
    return net.classifier(x + graph.Transpose(pixels, perm=[0, 3, 1, 2]) * net.vector(12).reshape(12, 1, 1), 12)


def bert(dtype):
    net = Network(dtype)
    graph = net.graph
    tokens = graph.input(graph.draw.integers((2, 70), 0, 99), ["batch", "tokens"])
    present = graph.input(np.int64(np.arange(70) < [[70], [33]]), ["batch", "tokens"])
    positions = graph.Range(np.int64(0), graph.Gather(graph.Shape(tokens), np.int64(1)), np.int64(1))
    table = graph.draw((100, 48), dtype)
    x = net.layer_norm(graph.Gather(table, tokens) + graph.Gather(table, positions), 48)
    visible = graph.Unsqueeze(graph.Cast(present, to=element_type(bool)), [1, 2])
    mask = graph.Where(visible, net.number(0), np.finfo(dtype).min)
    return graph.build(net.encoder_layer(x, 48, 2, mask))


def vit(dtype):
    net = Network(dtype)
    graph = net.graph
    patches = graph.Reshape(net.conv(net.input(2, 3, 20, 20), 3, 24, 4, stride=4), [2, 24, -1])
    first = graph.Expand(net.vector(24), [2, 1, 24])
    x = net.encoder_layer(graph.Concat(first, graph.Transpose(patches, perm=[0, 2, 1]), axis=1), 24, 3)
    return graph.build(net.linear(graph.Gather(x, np.int64(0), axis=1), 24, 10))


def whisper(dtype):
    net = Network(dtype)
    graph = net.graph
    x = graph.Gelu(net.conv(net.input(1, 10, 150), 10, 32, 3, axes=1))
    x = graph.Gelu(net.conv(x, 32, 32, 3, stride=2, axes=1))
    x = graph.Transpose(x, perm=[0, 2, 1]) + graph.draw((75, 32), dtype)
    return graph.build(net.encoder_layer(x, 32, 2))


def unet(dtype):
    """It ends by warping its result along a flow, as models of motion do."""
    net = Network(dtype)
    graph = net.graph
    padded = graph.Pad(net.input(2, 3, 12, 16), [0, 0, 1, 1] * 2, mode="reflect")
    skipped = graph.Relu(net.conv(padded, 3, 10, 3))
    low = graph.Relu(net.conv(graph.MaxPool(skipped, kernel_shape=[2, 2], strides=[2, 2]), 10, 12, 3))
    raised = graph.ConvTranspose(low, graph.draw.weights((12, 6, 2, 2), 12, dtype), net.vector(6), strides=[2, 2])
    x = net.conv(graph.Concat(skipped, raised, axis=1), 16, 9, 3)
    return graph.build(graph.GridSample(x, graph.Tanh(net.input(2, 5, 7, 2))))


def crnn(dtype):
    """Reads a line of text."""
    net = Network(dtype)
    graph = net.graph
    x = graph.Relu(net.conv(net.input(2, 1, 6, 13), 1, 5, 3, stride=2))
    columns = graph.Transpose(graph.Reshape(x, [2, 15, 7]), perm=[2, 0, 1])
    weights = [graph.draw.weights((2, 4 * 12, depth), depth, dtype) for depth in (15, 12)]
    states = graph.LSTM(columns, *weights, hidden_size=12, direction="bidirectional")
    merged = graph.Reshape(graph.Transpose(states, perm=[2, 0, 1, 3]), [2, 7, 24])
    return graph.build(graph.LogSoftmax(net.linear(merged, 24, 11)))


def graph_attention(dtype):
    """Each node sums the messages along its edges, weighted by how well their two ends agree."""
    net = Network(dtype)
    graph = net.graph
    x = net.linear(net.input(19, 7), 7, 12)
    sources, targets = (graph.input(graph.draw.integers((45,), 0, 18)) for _ in range(2))
    messages = graph.Gather(x, sources)
    agreement = graph.Sigmoid(graph.Einsum(messages, graph.Gather(x, targets), equation="ed,ed->e"))
    places = graph.Expand(graph.Unsqueeze(targets, [1]), [45, 12])
    summed = graph.ScatterElements(x, places, messages * graph.Unsqueeze(agreement, [1]), reduction="add")
    return graph.build(net.linear(graph.Relu(summed), 12, 5))


def llama(dtype, tokens, past, int4):
    """One step of a decoder layer with its cache, in the contrib operators."""
    net = Network(dtype)
    graph = net.graph
    width, heads, shared_heads, size = 64, 4, 2, 16

    def project(x, depth, columns):
        if not int4:
            return x @ graph.draw.weights((depth, columns), depth, dtype)
        codes = graph.draw.integers((columns, depth // 32, 16), 0, 255, "uint8")
        scales = graph.draw.weights((columns * depth // 32,), 20 * depth, dtype)
        return graph.MatMulNBits(x, codes, scales, K=depth, N=columns, bits=4, block_size=32, **CONTRIB)

    x = graph.Gather(graph.draw((100, width), dtype), graph.input(graph.draw.integers((1, tokens), 0, 99)))
    normal = graph.SimplifiedLayerNormalization(x, net.vector(width), epsilon=1e-5)
    angles = np.arange(200)[:, None] / 10000 ** np.linspace(0, 1, size // 2)
    attended, *cache = graph.node(
        "GroupQueryAttention",
        *(project(normal, width, count * size) for count in (heads, shared_heads, shared_heads)),
        *(net.input(1, shared_heads, past, size) for _ in range(2)),
        graph.input(np.int32([past + tokens - 1])),
        graph.input(np.int32(past + tokens)),
        np.cos(angles).astype(dtype),
        np.sin(angles).astype(dtype),
        outputs=3,
        num_heads=heads,
        kv_num_heads=shared_heads,
        do_rotary=1,
        **CONTRIB,
    )
    normal = graph.SkipSimplifiedLayerNormalization(x, project(attended, width, width), net.vector(width), **CONTRIB)
    gate = project(normal, width, 96)
    result = project(gate * graph.Sigmoid(gate) * project(normal, width, 96), 96, 100)
    return graph.build(*(graph.Cast(each, to=element_type("float32")) for each in (result, *cache)))


FAMILIES = {
    **{family.__name__: family for family in (resnet, efficientnet, convnext, bert, vit, whisper)},
    **{family.__name__: family for family in (unet, crnn, graph_attention)},
    "llama_prompt": partial(llama, tokens=21, past=0, int4=False),
    "llama_step": partial(llama, tokens=1, past=140, int4=False),
    "llama_int4_prompt": partial(llama, tokens=21, past=0, int4=True),
    "llama_int4_step": partial(llama, tokens=1, past=140, int4=True),
}
