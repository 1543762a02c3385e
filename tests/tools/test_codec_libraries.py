"""Image codecs are loaded on demand. A process loads each only once, so these tests start new ones."""

import numpy as np
import pytest

from tests.support import node_model


@pytest.mark.parametrize(
    ("signature", "library", "package"),
    [
        (b"\xff\xd8\xff", "libturbojpeg.so.0", "libturbojpeg0"),
        (b"\x89PNG", "libpng16.so.16", "libpng16-16"),
        (b"II*\0", "libtiff.so.6", "libtiff6"),
        (b"RIFF\0\0\0\0WEBP", "libwebp.so.7", "libwebp7"),
        (b"\xff\x4f\xff\x51", "libopenjp2.so.7", "libopenjp2-7"),
    ],
)
def test_a_codec_that_cannot_be_loaded_names_its_package(onnx_run, tmp_path, monkeypatch, signature, library, package):
    file = np.frombuffer(signature, np.uint8)
    np.save(tmp_path / "file.npy", file)
    (tmp_path / "decoder.onnx").write_bytes(node_model("ImageDecoder", [file]).data)
    (tmp_path / library).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert f"needs the package {package}" in onnx_run("decoder.onnx -i file.npy", status=1)


def test_so_does_one_that_only_input_files_need(onnx_run, tmp_path, monkeypatch, write_passthrough):
    write_passthrough("uint8[H, W, 3] x")
    (tmp_path / "image.gif").write_bytes(b"GIF89a")
    (tmp_path / "libgif.so.7").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert "needs the package libgif7" in onnx_run("model.onnx -i image.gif", status=1)
