"""ImageDecoder, against Pillow."""

import functools
import io
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image

import sardonyx
from tests.support import Graph, node_model, open_session

PIXELS = np.random.default_rng(0).integers(0, 256, (11, 13, 4), np.uint8)

# The format, Pillow's name for the kind of pixel, and options for writing.
FILES = [
    *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")),
    *(("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")),
    ("JPEG", "RGB", {"progressive": True, "subsampling": 0}),
    *(("JPEG2000", mode, {}) for mode in ("L", "RGB", "RGBA")),
    ("JPEG2000", "RGB", {"no_jp2": True}),
    *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
    ("PNG", "P", {"transparency": 3}),
    *(("PPM", mode, {}) for mode in ("1", "L", "RGB")),
    *(("TIFF", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")),
    ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    *(("TIFF", "RGB", {"tiffinfo": {ExifTags.Base.Orientation: turn}}) for turn in range(2, 9)),
    *(("TIFF", mode, {}) for mode in ("I", "F", "CMYK", "LA")),
    ("WEBP", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (13, 11))], "lossless": True}),
    ("WEBP", "RGB", {}),
    ("WEBP", "RGBA", {"lossless": True}),
]
FORMATS = sorted({name for name, _, _ in FILES})


def encode(file_format, mode="RGB", **options):
    file = io.BytesIO()
    # Only PNG has a palette with alpha.
    pixels = PIXELS[..., :3] if mode == "P" and file_format != "PNG" else PIXELS
    Image.fromarray(pixels).convert(mode).save(file, file_format, **options)
    return file.getvalue()


@functools.cache
def decoder(pixel_format):
    graph = Graph(opset=20)
    encoded = graph.input(np.zeros(1, np.uint8), ["size"])
    return open_session(graph.build(graph.ImageDecoder(encoded, pixel_format=pixel_format)))


def decode(file, pixel_format="RGB"):
    return decoder(pixel_format).run(None, {"input0": np.frombuffer(file, np.uint8)})[0]


def decoded_by_pillow(file):
    return Image.open(io.BytesIO(file)).convert("RGBA").convert("RGB")


def bmp(width, height, bits, compression, tables, pixels):
    start = 54 + len(tables)
    colors = len(tables) // 4 if bits <= 8 else 0
    header = struct.pack("<IiiHHI12xI4x", 40, width, height, 1, bits, compression, colors)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + tables + pixels


@pytest.mark.parametrize(("file_format", "mode", "options"), FILES, ids=str)
def test_every_kind_of_file_gives_rgb(file_format, mode, options):
    file = encode(file_format, mode, **options)
    np.testing.assert_array_equal(decode(file), np.array(decoded_by_pillow(file)), strict=True)


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(b"P1 # a comment\n3 2\n101\n0 1 0", id="text bitmap"),
        pytest.param(b"P2\n2 1\n15\n0 7\n", id="text graymap"),
        pytest.param(b"P3 1 2 255 1 2 3 4 5 6", id="text pixmap"),
        pytest.param(b"P6 1 1 1000 \x00\x20\x01\x00\x03\xe8", id="deep pixmap"),
        pytest.param(bmp(1, -2, 24, 0, b"", b"abc\0def\0"), id="top-down"),
        pytest.param(bmp(2, 1, 16, 0, b"", b"\x00\x7c\xff\x03"), id="555"),
        pytest.param(bmp(2, 1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), b"\x00\xf8\xff\x07"), id="565"),
        pytest.param(bmp(3, 2, 8, 1, b"abc\0def\0", bytes([3, 1, 0, 0, 0, 3, 0, 1, 0, 0, 0, 1])), id="runs of bytes"),
        pytest.param(bmp(4, 2, 4, 2, b"abc\0def\0", bytes([4, 1, 0, 0, 0, 4, 16, 17, 0, 1])), id="runs of nibbles"),
    ],
)
def test_variants_that_pillow_reads_but_does_not_write(file):
    np.testing.assert_array_equal(decode(file), np.array(decoded_by_pillow(file)), strict=True)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
def test_exif_orientation_is_not_applied(file_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    np.testing.assert_array_equal(decode(encode(file_format, exif=exif)), decode(encode(file_format)), strict=True)


@pytest.mark.parametrize("file_format", ["JPEG2000", "PNG", "PPM", "TIFF"])
def test_sixteen_bits_are_rounded_to_eight(file_format):
    deep = np.random.default_rng(0).integers(0, 2**16, (11, 13), np.uint16)
    file = io.BytesIO()
    Image.fromarray(deep).save(file, file_format)
    np.testing.assert_array_equal(decode(file.getvalue(), "Grayscale")[..., 0], np.round(deep / 257))


def test_a_jpeg_with_a_rare_subsampling():
    """One unit of 2 by 2 luma blocks is declared as 1 by 4, which a lossless turn of a 4:1:1 photograph has."""
    file = encode("JPEG", subsampling=2)
    frame = b"\x08" + struct.pack(">HH", 11, 13) + b"\x03\x01\x22"
    file = file.replace(frame, b"\x08" + struct.pack(">HH", 32, 8) + b"\x03\x01\x14")
    assert decode(file).shape == (32, 8, 3)
    np.testing.assert_array_equal(decode(file), np.array(decoded_by_pillow(file)), strict=True)


def test_pixel_formats():
    file = encode("PNG")
    np.testing.assert_array_equal(decode(file, "BGR"), PIXELS[..., 2::-1], strict=True)
    gray = np.array(decoded_by_pillow(file).convert("L"))[..., None]
    np.testing.assert_array_equal(decode(file, "Grayscale"), gray, strict=True)


@pytest.mark.parametrize(
    "file", [b"", b"P", b"GIF89a", encode("GIF"), b"P6 9999999999 9999999999 255 ", bmp(2**30, 9, 8, 1, b"", b"")]
)
def test_what_is_no_image_gives_an_empty_one(file):
    assert (decode(file).shape, decode(file, "Grayscale").shape) == ((0, 0, 3), (0, 0, 1))


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_file_cut_short_gives_an_empty_image_and_no_message(file_format, capfd):
    file = encode(file_format)
    assert {decode(file[:size]).shape for size in range(0, len(file) * 3 // 4, 7)} == {(0, 0, 3)}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("file_format", "options"),
    [("JPEG", {"progressive": True}), ("JPEG2000", {}), ("TIFF", {}), ("WEBP", {"lossless": True})],
)
def test_what_a_codec_keeps_beside_the_image_counts_towards_the_memory_limit(file_format, options):
    file = io.BytesIO()
    Image.new("RGB", (600, 600)).save(file, file_format, **options)
    encoded = np.frombuffer(file.getvalue(), np.uint8)
    session_options = sardonyx.SessionOptions()
    session_options.memory_limit = 2 * 600 * 600 * 3
    session = sardonyx.InferenceSession(node_model("ImageDecoder", [encoded]).data, session_options)
    with pytest.raises(sardonyx.OutOfMemoryError):
        session.run(None, {"input0": encoded})


def test_a_webp_of_many_pieces():
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 300, 4), np.uint8)).save(file, "WEBP")
    np.testing.assert_array_equal(decode(file.getvalue()), np.array(decoded_by_pillow(file.getvalue())), strict=True)


def test_an_unknown_pixel_format_is_refused():
    with pytest.raises(sardonyx.InvalidModelError, match="HSV"):
        open_session(node_model("ImageDecoder", [np.zeros(1, np.uint8)], pixel_format="HSV"))
