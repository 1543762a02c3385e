"""Images as inputs, and the ranking of scores."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SHAPES = Path(__file__).parents[2] / "examples" / "shapes"
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
PLANES = PIXELS.transpose(2, 0, 1)


@pytest.fixture
def read(outputs, tmp_path, write_passthrough):
    def read_image(declared, flags="", name="image.png", image=None):
        write_passthrough(f"{declared} x")
        (image or Image.fromarray(PIXELS)).save(tmp_path / name, quality=100, subsampling=0)
        return np.array(outputs(f"model.onnx -i {name} {flags}")["x"])

    return read_image


@pytest.mark.parametrize(
    ("declared", "flags", "expected"),
    [
        ("float[N, 3, H, W]", "", PLANES[None] / 255),
        ("float[N, H, W, 3]", "", PIXELS[None] / 255),
        ("uint8[H, W, 3]", "", PIXELS),
        ("int8[H, W, 3]", "--mean 128", PIXELS - 128.0),
        ("float[N, A, B, C]", "--image-layout nhwc --bgr --white 255", PIXELS[None, ..., ::-1]),
        ("float[H, W, 3]", "--mean 0.1,0.2,0.3 --std 0.5,2,4", (PIXELS / 255 - [0.1, 0.2, 0.3]) / [0.5, 2, 4]),
        ("uint8[6, 6, 3]", "--center-crop", PIXELS[:, 2:8]),
    ],
)
def test_pixels_take_the_declared_form(read, declared, flags, expected):
    actual = read(declared, flags)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["image.JPG", "image.bmp", "image.ppm", "image.gif", "image.tif", "image.jp2"])
def test_other_formats_give_the_same_pixels(read, name):
    np.testing.assert_allclose(read("uint8[H, W, 3]", name=name), PIXELS, atol=4)


@pytest.mark.parametrize(("mode", "channels", "wanted"), [("RGB", 1, "L"), ("L", 3, "RGB"), ("RGBA", 3, "RGB")])
def test_channels_are_converted(read, mode, channels, wanted):
    image = Image.fromarray(PIXELS).convert(mode)
    np.testing.assert_allclose(
        read(f"uint8[H, W, {channels}]", image=image), np.atleast_3d(image.convert(wanted)), atol=2
    )


@pytest.mark.parametrize(("declared", "flags"), [("uint8[20, 30, 3]", ""), ("uint8[H, W, 3]", "--image-size 20x30")])
@pytest.mark.parametrize("source_size", [(10, 6), (90, 70), (1, 1), (301, 20)])
def test_resizing_is_bilinear_as_in_pillow(read, declared, flags, source_size):
    image = Image.fromarray(PIXELS).resize(source_size)
    expected = np.asarray(image.resize((30, 20), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(read(declared, flags, image=image), expected, atol=1)


@pytest.mark.parametrize(
    ("declared", "flags", "words"),
    [
        ("float[N, A, B, C]", "-i image.png", "--image-layout"),
        ("float[N, 60]", "-i image.png", "three or four axes"),
        ("float[N, 3, H, W]", "-i image.png --mean 1,2", "3 channels"),
        ("float[N, 3, H, W]", "-i image.png --std 0", "zero"),
        ("float[N, 3, H, W]", "-i image.png --image-size 0", "HEIGHTxWIDTH"),
        ("float[N, 3, H, W]", "-i cut.png", "cannot be decoded"),
    ],
)
def test_a_fault_is_named(onnx_run, tmp_path, write_passthrough, declared, flags, words):
    write_passthrough(f"{declared} x")
    Image.fromarray(PIXELS).save(tmp_path / "image.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "image.png").read_bytes()[:60])
    assert words in onnx_run(f"model.onnx {flags}", status=1)


def test_classifies_a_drawing(onnx_run, tmp_path):
    drawing = np.load(SHAPES / "triangle.npy")[0, 0].clip(0, 1)
    Image.fromarray((drawing * 255).astype(np.uint8)).resize((96, 96)).save(tmp_path / "drawing.png")
    output = onnx_run(f"{SHAPES}/shapes.onnx -i drawing.png --labels {SHAPES}/labels.txt --top 1")
    assert output.split()[-2:] == ["2", "triangle"]


@pytest.mark.parametrize(
    ("labels", "names"),
    [("a\nb\nc\nd", "dba"), ("\ufeffa\r\n\r\nb \r\nc\r\nd\r\n\r\n", "dba"), ("a\n\nc\nd\n", ["d", "", "a"])],
)
def test_scores_are_ranked_in_each_row(report, tmp_path, write_passthrough, labels, names):
    write_passthrough("float[N, 4] x")
    np.save(tmp_path / "x.npy", np.array([[1, 2, np.nan, 3], [5, 5, 6, 0]], np.float32))
    (tmp_path / "labels.txt").write_bytes(labels.encode())
    first, second = report("model.onnx -i x.npy --top 3 --labels labels.txt")["top"]["rows"]
    assert [(entry["label"], entry["score"]) for entry in first] == list(zip(names, [3, 2, 1], strict=True))
    assert [entry["index"] for entry in second] == [2, 0, 1]


def test_labels_must_be_as_many_as_the_classes(onnx_run, tmp_path, write_passthrough):
    write_passthrough("float[N, 2] x")
    (tmp_path / "labels.txt").write_text("Animals\ncat\ndog\n")
    assert "3 labels, but output 'x' has 2 classes" in onnx_run("model.onnx --labels labels.txt", status=1)
