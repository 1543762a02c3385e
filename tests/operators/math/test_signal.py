"""Fourier transforms, windows and the mel filter bank."""

import ml_dtypes
import numpy as np
import pytest

import sardonyx
from tests.support import (
    FLOATS,
    Tolerance,
    check_model,
    check_node,
    element_type,
    node_model,
    open_session,
    reference_outputs,
)
from tests.support.builder import Graph

WINDOWS = ["HannWindow", "HammingWindow", "BlackmanWindow"]


def as_complex(x):
    return x[..., 0].astype(np.complex128) + (1j * x[..., 1].astype(np.float64) if x.shape[-1] == 2 else 0)


def as_parts(z, dtype="float32"):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], axis=-1).astype(dtype)


def short_time_spectra(x, step, window, onesided=True):
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), len(window), axis=1)[:, ::step]
    spectra = np.fft.fft(frames * window)
    return as_parts(spectra[..., : len(window) // 2 + 1] if onesided else spectra, x.dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_kind_of_length(dtype, draw):
    session = open_session(node_model("DFT", [draw((1, 1, 2), dtype)], form="symbolic inputs"))
    precision = 50 * np.finfo(dtype).eps
    for length in [*range(1, 70), 121, 210, 400, 509, 1024, 2310, 10007]:
        x = draw((5, length, 2), dtype)
        [spectrum] = session.run(None, {"input0": x})
        expected = as_parts(np.fft.fft(as_complex(x)), "float64")
        np.testing.assert_allclose(spectrum, expected, 0, precision * np.sqrt(length), err_msg=f"length {length}")


@pytest.mark.parametrize("length", [None, 3, 11])
@pytest.mark.parametrize("axis", [0, 1, -2])
@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("inverse", [0, 1])
def test_axes_and_lengths(inverse, parts, axis, length, draw):
    x = draw((4, 6, 5, parts))
    expected = (np.fft.ifft if inverse else np.fft.fft)(as_complex(x), length, axis % 4)
    check_node("DFT", [x, length, axis], as_parts(expected), inverse=inverse)


@pytest.mark.parametrize("length", [None, 1, 4, 7, 13, 16])
def test_onesided(length, draw):
    real, half = draw((3, 6, 1)), draw((3, 6, 2))
    check_node("DFT", [real, length], as_parts(np.fft.rfft(real[..., 0], length)), onesided=1)
    check_node("DFT", [half, length], as_parts(np.fft.irfft(as_complex(half), length)), onesided=1, inverse=1)


def test_the_default_axis_changed_in_opset_20(draw):
    x = draw((2, 3, 4, 2))
    check_node("DFT", [x], as_parts(np.fft.fft(as_complex(x), axis=1)), opset=17)
    check_node("DFT", [x], as_parts(np.fft.fft(as_complex(x), axis=0)), opset=17, axis=0)
    check_node("DFT", [x], as_parts(np.fft.fft(as_complex(x), axis=2)), opset=20)


def test_empty_batches_and_signals(draw):
    check_node("DFT", [draw((0, 4, 1))], np.zeros((0, 4, 2), np.float32))
    check_node("DFT", [draw((2, 0, 1)), 3], np.zeros((2, 3, 2), np.float32))


def test_nan_stays_in_its_own_signal(draw):
    x = draw((3, 11, 1))
    x[1, 4] = np.nan
    [spectra] = open_session(node_model("DFT", [x])).run(None, {"input0": x})
    assert np.isnan(spectra).any(axis=(1, 2)).tolist() == [False, True, False]


def test_bfloat16(draw):
    x = draw.integers((2, 4, 1), -4, 4, "float32")
    graph = Graph(21)
    spectra = graph.DFT(graph.Cast(graph.input(x), to=element_type(ml_dtypes.bfloat16)))
    check_model(graph.build(graph.Cast(spectra, to=element_type("float32"))), as_parts(np.fft.fft(x[..., 0])))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize(("length", "step"), [(8, 3), (11, 14), (40, 1)])
def test_stft(length, step, parts, onesided, dtype, draw):
    x, window = draw((2, 40, parts), dtype), draw((length,), dtype)
    check_node("STFT", [x, step, window], short_time_spectra(x, step, window, onesided), onesided=onesided)


def test_stft_with_a_frame_length(draw):
    x, window = draw((2, 30, 1)), draw((10,))
    check_node("STFT", [x, np.int32(4), None, np.int32(10)], short_time_spectra(x, 4, np.ones(10)))
    check_node("STFT", [x, 4, window, 10], short_time_spectra(x, 4, window))
    check_node("STFT", [x, 2**62], short_time_spectra(x, 1, np.ones(30)))


def test_stft_of_a_signal_without_an_axis_for_its_parts(draw):
    x, window = draw((2, 30, 1)), draw((10,))
    check_node("STFT", [x[..., 0], 4, window], short_time_spectra(x, 4, window))


def test_stft_has_the_same_bits_on_any_number_of_threads(draw):
    model = node_model("STFT", [draw((1, 16000, 1)), 160, draw((400,))])
    one, three = (open_session(model, intra_op_num_threads=threads).run(None, model.feeds)[0] for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("dtype", [None, "float64"])
@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("size", [np.int32(2), 9, 0])
@pytest.mark.parametrize("window", WINDOWS)
def test_windows(window, size, periodic, dtype):
    attributes = {"periodic": periodic, "output_datatype": dtype and element_type(dtype)}
    expected = reference_outputs(node_model(window, [size], **attributes))
    check_node(window, [size], expected, tolerance=Tolerance(0, 1e-6), **attributes)


def test_window_of_integers_is_truncated():
    check_node("HannWindow", [4], np.uint8([0, 0, 1, 0]), output_datatype=element_type("uint8"))


@pytest.mark.parametrize("dtype", [None, "float64", "int32"])
@pytest.mark.parametrize(
    "operands", [[8, 16, 8192, 0.0, 4096.0], [80, 400, 16000, 20.0, 7600.0], [3, 33, 100, 10.0, 10.0]], ids=str
)
def test_mel_weight_matrix(operands, dtype):
    attributes = {"output_datatype": dtype and element_type(dtype)}
    expected = reference_outputs(node_model("MelWeightMatrix", operands, **attributes))
    check_node("MelWeightMatrix", operands, expected, **attributes)


SIGNAL = np.ones((2, 8, 1), np.float32)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "message"),
    [
        ("DFT", [np.ones((2, 8, 3), np.float32)], {}, "size 1 or 2, not 3"),
        ("DFT", [np.ones(2, np.float32)], {}, "at least two axes"),
        ("DFT", [SIGNAL, 0], {}, "dft_length is 0"),
        ("DFT", [SIGNAL, [4, 4]], {}, "must be a scalar"),
        ("DFT", [SIGNAL, None, -1], {}, "axis -1"),
        ("DFT", [SIGNAL, None, 3], {}, "axis 3"),
        ("DFT", [SIGNAL[:, :0]], {}, "length 0"),
        ("DFT", [SIGNAL], {"onesided": 1, "inverse": 1}, "needs complex input"),
        ("DFT", [SIGNAL.repeat(2, axis=2)], {"onesided": 1}, "needs real input"),
        ("STFT", [SIGNAL, 0, None, 4], {}, "frame_step is 0"),
        ("STFT", [SIGNAL, 1, None, 9], {}, "9 samples is longer"),
        ("STFT", [SIGNAL, 1, np.ones(3, np.float32), 4], {}, "window has 3 samples"),
        ("HannWindow", [-1], {}, "size is -1"),
        ("MelWeightMatrix", [4, 16, 0, 0.0, 50.0], {}, "sample_rate is 0"),
        ("MelWeightMatrix", [4, 16, 100, 0.0, 900.0], {}, "outside a spectrum"),
        ("MelWeightMatrix", [4, 16, 100, float("nan"), 50.0], {}, "no band"),
    ],
)
def test_bad_operands(operator, operands, attributes, message):
    model = node_model(operator, operands, **attributes)
    with pytest.raises(sardonyx.Error, match=message):
        open_session(model).run(None, model.feeds)


def test_real_signals_of_every_kind_of_length(draw):
    forward = open_session(node_model("DFT", [draw((1, 1, 1), "float64")], form="symbolic inputs"))
    backward = open_session(
        node_model("DFT", [draw((1, 2, 2), "float64")], form="symbolic inputs", onesided=1, inverse=1)
    )
    for length in [*range(2, 50, 2), 202, 400, 1024]:
        x = draw((3, length, 1), "float64")
        [spectrum] = forward.run(None, {"input0": x})
        np.testing.assert_allclose(spectrum, as_parts(np.fft.fft(x[..., 0]), "float64"), 0, 1e-12)
        np.testing.assert_allclose(backward.run(None, {"input0": spectrum[:, : length // 2 + 1]})[0], x, 0, 1e-13)


@pytest.mark.parametrize("length", [16, 20, 400])
def test_the_faint_bins_of_a_constant_frame_have_a_phase(length):
    """Vocoders divide the parts of each bin, and only the rounding of the window keeps these from zero."""
    window = (0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)).astype(np.float32)
    levels = np.float32([0.37, -1.9e-3, 41.0])
    signals = np.repeat(levels, length).reshape(3, length, 1)
    frames = signals * window[:, None]
    for operator, operands, expected in [
        ("STFT", [signals, 5, window], short_time_spectra(signals, 5, window)),
        ("DFT", [frames], as_parts(np.fft.fft(as_complex(frames)))),
    ]:
        model = node_model(operator, operands)
        [spectra] = open_session(model).run(None, model.feeds)
        np.testing.assert_allclose(spectra, expected, rtol=1e-6, atol=1e-12)
