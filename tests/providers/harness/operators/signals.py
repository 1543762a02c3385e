"""Recurrent layers and Fourier transforms, whose steps depend on each other."""

import numpy as np

from tests.providers.harness.operators.case_graph import CaseRegistry

cases = CaseRegistry()

_LAYERS = {"small_lstm": ("LSTM", 4, 20), "large_lstm": ("LSTM", 4, 132), "large_gru": ("GRU", 3, 149)}


@cases.add(_LAYERS, ["float32"])
def recurrent_layer(graph, cell, gates, size):
    x = graph.tensor(graph.vary(4, 3), 3, 10)
    weights = [graph.parameter(2, gates * size, depth, fan_in=depth) for depth in (10, size)]
    lengths = graph.input(graph.draw.integers((3,), 1, 3, "int32"))
    operands = [x, *weights, graph.parameter(2, 2 * gates * size), lengths]
    return graph.node(cell, *operands, outputs=2, hidden_size=size, direction="bidirectional")


@cases.add(types=["float32"])
def spectrogram(graph):
    signal = graph.tensor(2, graph.vary(1500, 700), 1)
    return graph.STFT(signal, np.int64(160), np.float32(np.hanning(400)))


@cases.add(types=["float32"])
def transform_of_a_prime_length(graph):
    return graph.DFT(graph.tensor(graph.vary(3, 2), 37, 2), inverse=1)
