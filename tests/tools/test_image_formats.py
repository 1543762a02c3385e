"""Images as cameras, scanners and editors save them: their orientation, depth, alpha and frames."""

import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (19, 10, 4), np.uint8)
DEEP = RANDOM.integers(0, 2**16, (19, 21, 4), np.uint16)
RGB = Image.fromarray(PIXELS[..., :3])


@pytest.fixture
def read(onnx_run, tmp_path, write_passthrough):
    def read_image(declared, name, flags=""):
        write_passthrough(f"{declared} x")
        onnx_run(f"model.onnx -i {name} -o . {flags}")
        return np.load(tmp_path / "x.npy")

    return read_image


def exif_with(orientation, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[ExifTags.Base.Make] = "A camera"
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def png(samples, after_pixels=()):
    """Of 16 bits, which Pillow writes only as grey."""
    height, width, channels = samples.shape
    header = struct.pack(">IIBB3x", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    pixels = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [(b"IHDR", header), (b"IDAT", pixels), *after_pixels, (b"IEND", b"")]
    )


def tiff(samples, *, tiled=False, planar=False, endian="<", white_is_zero=False):
    """In strips of 16 rows, or tiles of 16 by 16."""
    height, width, channels = samples.shape
    stored = samples.astype(samples.dtype.newbyteorder(endian))
    if tiled:
        stored = np.pad(stored, [(0, -height % 16), (0, -width % 16), (0, 0)])
    step = 16 if tiled else width
    blocks = [
        plane[top : top + 16, left : left + step].tobytes()
        for plane in (np.moveaxis(stored, 2, 0) if planar else [stored])
        for top in range(0, height, 16)
        for left in range(0, width, step)
    ]
    sizes = [len(block) for block in blocks]
    offsets = np.cumsum([8, *sizes[:-1]])
    fields = {
        256: [width],
        257: [height],
        258: [8 * samples.itemsize],
        262: [2 if channels > 2 else int(not white_is_zero)],
        277: [channels],
        284: [1 + planar],
        339: [1 + "uif".index(samples.dtype.kind)],
        **({322: [16], 323: [16], 324: offsets, 325: sizes} if tiled else {273: offsets, 278: [16], 279: sizes}),
        **({338: [2]} if channels % 2 == 0 else {}),
    }
    body, entries = b"".join(blocks), b""
    for tag, numbers in sorted(fields.items()):
        entries += struct.pack(f"{endian}HHII", tag, 4, len(numbers), 8 + len(body) if len(numbers) > 1 else numbers[0])
        body += struct.pack(f"{endian}{len(numbers)}I", *numbers)
    start = (b"II" if endian == "<" else b"MM") + struct.pack(f"{endian}HI", 42, 8 + len(body))
    return start + body + struct.pack(f"{endian}H", len(fields)) + entries + bytes(4)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("name", ["image.jpg", "image.png", "image.webp", "image.tiff"])
def test_an_image_is_turned_upright(read, tmp_path, name, orientation):
    RGB.save(tmp_path / name, exif=exif_with(orientation, "<>"[orientation % 2]), lossless=True)
    with (tmp_path / name).open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert expected.shape[0] == (10 if 5 <= orientation <= 8 else 19)
    np.testing.assert_array_equal(read("uint8[H, W, 3]", name), expected)


def test_it_is_cropped_after_it_is_turned(read, tmp_path):
    RGB.save(tmp_path / "image.png", exif=exif_with(6))
    expected = np.rot90(PIXELS[..., :3], -1)[:, 4:14]
    np.testing.assert_array_equal(read("uint8[10, 10, 3]", "image.png", "--center-crop"), expected)


def test_the_orientation_may_follow_the_pixels(read, tmp_path):
    exif = exif_with(8).tobytes().removeprefix(b"Exif\0\0")
    (tmp_path / "image.png").write_bytes(png(DEEP, [(b"eXIf", exif)]))
    np.testing.assert_array_equal(read("uint16[H, W, 4]", "image.png"), np.rot90(DEEP))

    RGB.save(tmp_path / "image.jp2")
    with (tmp_path / "image.jp2").open("ab") as file:
        file.write(struct.pack(">I", 24 + len(exif)) + b"uuidJpgTiffExif->JP2" + exif)
    np.testing.assert_array_equal(read("uint8[H, W, 3]", "image.jp2"), np.rot90(PIXELS[..., :3]))


@pytest.mark.parametrize("size", [6, 9, 14, 20, 30])
def test_damaged_exif_data_is_ignored(read, tmp_path, size):
    RGB.save(tmp_path / "image.png", exif=exif_with(6).tobytes()[:size])
    np.testing.assert_array_equal(read("uint8[H, W, 3]", "image.png"), PIXELS[..., :3])


@pytest.mark.parametrize("name", ["image.png", "image.tif", "image.pgm", "image.jp2"])
def test_sixteen_bits_keep_their_depth(read, tmp_path, name):
    gray = DEEP[..., :1]
    Image.fromarray(gray[..., 0]).save(tmp_path / name)
    np.testing.assert_array_equal(read("float[H, W, 1]", name), (gray / 65535).astype(np.float32))
    np.testing.assert_array_equal(read("uint16[H, W, 1]", name), gray)
    np.testing.assert_array_equal(read("uint8[H, W, 1]", name), np.round(gray / 257))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "encode",
    [png, tiff, lambda samples: tiff(samples, tiled=True, endian=">"), lambda samples: tiff(samples, planar=True)],
    ids=["png", "strips", "tiles", "planes"],
)
def test_deep_colors_and_alpha(read, tmp_path, encode, channels):
    (tmp_path / "image.tif").write_bytes(encode(DEEP[..., :channels]))
    colors = DEEP[..., :3] if channels > 2 else DEEP[..., [0, 0, 0]]
    alpha = DEEP[..., channels - 1] if channels % 2 == 0 else np.full(DEEP.shape[:2], 65535)
    np.testing.assert_array_equal(read("int32[H, W, 4]", "image.tif"), np.dstack([colors, alpha]))


def test_a_deep_tiff_in_which_zero_is_white(read, tmp_path):
    (tmp_path / "image.tif").write_bytes(tiff(DEEP[..., :1], white_is_zero=True))
    np.testing.assert_array_equal(read("uint16[H, W, 1]", "image.tif"), 65535 - DEEP[..., :1])


def test_resizing_keeps_the_depth(read, tmp_path):
    Image.fromarray(DEEP[..., 0]).save(tmp_path / "image.png")
    expected = Image.fromarray(DEEP[..., 0].astype(np.float32)).resize((8, 30), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(read("float[30, 8, 1]", "image.png", "--white 65535")[..., 0], expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["int16", "int32", "uint32", "float32", "float64"])
def test_measurements_are_taken_as_they_are(read, tmp_path, dtype):
    heights = (DEEP[..., :1] // 2).astype(dtype) - (0 if dtype == "uint32" else 1000)
    (tmp_path / "image.tif").write_bytes(tiff(heights))
    np.testing.assert_array_equal(read("float[H, W, 1]", "image.tif"), heights)
    np.testing.assert_array_equal(read("int32[H, W, 1]", "image.tif"), heights)


def test_a_missing_measurement_spoils_no_other(read, tmp_path):
    heights = np.array([[[0.5], [np.nan], [2.25]]], np.float32)
    (tmp_path / "image.tif").write_bytes(tiff(heights))
    np.testing.assert_array_equal(read("float16[1, H, W, 1]", "image.tif")[0], heights)
    with pytest.raises(AssertionError, match="fractions"):
        read("uint8[H, W, 1]", "image.tif")


@pytest.mark.parametrize("brightest", [1, 15, 100, 255, 256, 1023, 4095, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_the_maximum_of_a_pnm_file_is_white(read, tmp_path, magic, brightest):
    samples = DEEP[..., : 3 if magic in ("P3", "P6") else 1].astype(int) % (brightest + 1)
    as_text = " ".join(map(str, samples.flat)).encode()
    body = as_text if magic in ("P2", "P3") else samples.astype(">u2" if brightest > 255 else "u1").tobytes()
    (tmp_path / "image.pnm").write_bytes(f"{magic}\n# a scanner\n21 19\n{brightest}\n".encode() + body)
    np.testing.assert_array_equal(read(f"double[H, W, {samples.shape[2]}]", "image.pnm"), samples / brightest)


@pytest.mark.parametrize("name", ["image.png", "image.webp", "image.tif", "image.bmp", "image.jp2"])
def test_alpha_goes_to_a_fourth_channel_or_is_said_to_be_lost(onnx_run, read, tmp_path, name):
    Image.fromarray(PIXELS).save(tmp_path / name, lossless=True, exact=True)
    np.testing.assert_array_equal(read("uint8[H, W, 4]", name), PIXELS)
    np.testing.assert_array_equal(read("uint8[H, W, 3]", name), PIXELS[..., :3])
    assert "no alpha channel" in onnx_run(f"model.onnx -i {name}")

    RGB.save(tmp_path / name, lossless=True)
    assert "warning" not in onnx_run(f"model.onnx -i {name}")
    np.testing.assert_array_equal(read("uint8[H, W, 4]", name), RGB.convert("RGBA"))


def test_a_bmp_whose_fourth_bytes_are_all_zero_is_opaque(read, tmp_path):
    Image.fromarray(PIXELS * np.uint8([1, 1, 1, 0])).save(tmp_path / "image.bmp")
    np.testing.assert_array_equal(read("uint8[H, W, 4]", "image.bmp"), RGB.convert("RGBA"))


@pytest.mark.parametrize("options", [{"interlace": False}, {"interlace": True}, {"transparency": 3, "comment": "hi"}])
def test_gif(read, tmp_path, options):
    RGB.resize((20, 19)).quantize(16).save(tmp_path / "image.gif", **options)
    with Image.open(tmp_path / "image.gif") as expected:
        np.testing.assert_array_equal(read("uint8[H, W, 4]", "image.gif"), expected.convert("RGBA"))


@pytest.mark.parametrize("name", ["image.gif", "image.webp", "image.tif"])
def test_the_first_of_several_frames_is_taken_with_a_warning(onnx_run, read, tmp_path, name):
    RGB.save(tmp_path / name, save_all=True, append_images=[ImageOps.invert(RGB)], lossless=True)
    np.testing.assert_array_equal(read("uint8[H, W, 3]", name), RGB)
    assert "only the first frame" in onnx_run(f"model.onnx -i {name}")


@pytest.mark.parametrize("name", ["image.gif", "image.webp", "image.tif", "image.jpg", "image.pgm"])
def test_a_file_that_is_cut_short_is_refused(onnx_run, tmp_path, write_passthrough, name):
    write_passthrough("float[H, W, 1] x")
    Image.fromarray(DEEP[..., 0] if name == "image.tif" else DEEP[..., 0].astype(np.uint8)).save(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for size in (8, len(whole) // 2, len(whole) - 30):
        (tmp_path / name).write_bytes(whole[:size])
        assert "cannot be decoded" in onnx_run(f"model.onnx -i {name}", status=1)
