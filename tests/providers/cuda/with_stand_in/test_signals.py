"""Recurrent layers, linear attention, Fourier transforms and random numbers."""

import numpy as np
import pytest

import sardonyx
from tests.operators.nn.test_recurrent import LENGTHS, draw_operands
from tests.providers.cuda.device_checks import check_on_device, cuda_session
from tests.support import EXACT, Sampler, Tolerance, assert_outputs_match, node_model

CELLS = [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {"clip": 2.0})]


def launches_of_layer(gpu, cell, attributes, steps, batch, hidden):
    draw = Sampler()
    operands = draw_operands(draw, cell, "bidirectional", steps, batch, hidden=hidden)
    operands[LENGTHS] = np.resize(np.int32([steps, 0, 1]), batch)
    outputs = 3 if cell == "LSTM" else 2
    gpu.launches = 0
    check_on_device(
        node_model(cell, operands, outputs=outputs, direction="bidirectional", hidden_size=hidden, **attributes)
    )
    return gpu.launches


@pytest.mark.parametrize(("cell", "attributes"), CELLS, ids=str)
@pytest.mark.parametrize(("batch", "hidden"), [(3, 20), (139, 5)])
def test_a_small_layer_takes_all_steps_in_one_launch(gpu, cell, attributes, batch, hidden):
    short, long = (launches_of_layer(gpu, cell, attributes, steps, batch, hidden) for steps in (2, 4))
    assert short == long


@pytest.mark.parametrize(
    ("cell", "attributes", "batch", "hidden", "stages"),
    [(*CELLS[0], 1, 257, 1), (*CELLS[1], 3, 149, 2), (*CELLS[2], 2, 148, 1), (*CELLS[3], 9, 132, 1)],
    ids=str,
)
def test_a_large_layer_takes_a_launch_for_each_product(gpu, cell, attributes, batch, hidden, stages):
    short, long = (launches_of_layer(gpu, cell, attributes, steps, batch, hidden) for steps in (2, 3))
    assert long - short == stages


@pytest.mark.parametrize("key_size", [20, 128, 300])
def test_linear_attention_with_keys_that_a_team_shares(key_size):
    draw = Sampler()
    queries, keys = (draw.weights((2, 3, heads * key_size), key_size) for heads in (4, 2))
    past, decays = draw((2, 2, key_size, 5)), -draw.positive((2, 3, 2 * key_size))
    operands = [queries, keys, draw((2, 3, 10)), past, decays, draw((2, 3, 2))]
    model = node_model("LinearAttention", operands, 29, outputs=2, q_num_heads=4, kv_num_heads=2)
    assert "LinearAttention" in check_on_device(model)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("key_size", [0, 9, 257])
def test_linear_attention_with_one_decay_and_every_state(dtype, key_size):
    draw = Sampler()
    queries, keys = (draw.weights((3, 2, 2 * key_size), max(key_size, 1), dtype) for _ in range(2))
    operands = [queries, keys, draw((3, 2, 12), dtype), None, -draw.positive((3, 2, 4), dtype), draw((3, 2, 1), dtype)]
    model = node_model("LinearAttention", operands, 29, outputs=3, q_num_heads=2, kv_num_heads=2, v_num_heads=4)
    assert "LinearAttention" in check_on_device(model)


@pytest.mark.parametrize("length", [1, 20, 37, 400, 512, 2 * 11 * 13])
@pytest.mark.parametrize("inverse", [0, 1])
def test_dft(length, inverse):
    x = Sampler()((3, length, 2))
    model = node_model("DFT", [x], inverse=inverse)
    expected = (np.fft.ifft if inverse else np.fft.fft)(np.float64(x).view(complex)[..., 0])
    scale = np.abs(expected).max()
    results = cuda_session(model.data).run(None, model.feeds)
    assert_outputs_match(
        results, [np.float32(np.stack([expected.real, expected.imag], -1))], Tolerance(0, 3e-7 * scale)
    )


def test_no_bin_of_a_smooth_signal_is_exactly_zero():
    signal = np.float32(np.sin(np.arange(4000) / 300 + 1))[None, :, None]
    window = np.float32(np.hanning(21)[:20])
    model = node_model("STFT", [signal, np.int64(5), window], form="constant weights")
    check_on_device(model, Tolerance(1e-6, 1e-6))
    [spectra] = cuda_session(model.data).run(None, model.feeds)
    assert np.abs(spectra).max(-1).min() > 0


def test_each_signal_has_its_own_scale():
    x = Sampler()((5, 48, 1)) * np.float32([1e36, 1e-36, 0, 1, 1])[:, None, None]
    x[3, 7] = np.nan
    model = node_model("DFT", [x], onesided=1)
    [spectra] = cuda_session(model.data).run(None, model.feeds)
    np.testing.assert_allclose(np.float64(spectra).view(complex)[..., 0], np.fft.rfft(np.float64(x[..., 0])), 2e-7)


@pytest.mark.parametrize("operator", ["RandomUniformLike", "RandomNormalLike"])
def test_a_seeded_stream_is_that_of_cpu_and_goes_on_in_a_graph(gpu, operator):
    model = node_model(operator, [np.zeros(1000, np.float32)], seed=3.0)
    ours, on_cpu = cuda_session(model.data), sardonyx.InferenceSession(model.data, providers=["CPUExecutionProvider"])
    for _ in range(6):
        assert_outputs_match(ours.run(None, model.feeds), on_cpu.run(None, model.feeds), Tolerance(1e-6, 1e-6))
    assert gpu.replays > 0


@pytest.mark.parametrize("ratio", [0.5, 0.1])
def test_dropout_with_a_constant_ratio_draws_the_masks_of_cpu(ratio):
    model = node_model("Dropout", [Sampler()((1000,)), ratio, True], form="constant weights", outputs=2, seed=3)
    ours, on_cpu = cuda_session(model.data), sardonyx.InferenceSession(model.data, providers=["CPUExecutionProvider"])
    for _ in range(5):
        assert_outputs_match(ours.run(None, model.feeds)[1:], on_cpu.run(None, model.feeds)[1:], EXACT)
