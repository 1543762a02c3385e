"""The tensor files and text files that fuzzing starts from."""

import io
from collections.abc import Iterator

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import ExifTags, Image

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)

TEXTS = [
    "a,b,c\n1,2,3\n4.5,-6e2,nan\n",
    "1;2,5;3\r\n4;5;6\r\n",
    'sep=;\nx;y;name;flag\n1;2;"a ""b""\n c";true\n',
    ',a,b,c\n0,"1,000",50%,(3)\n\n1, 2 ,inf,\n',
    "# remark\n1\t2\t3\t4\n5\t6\t7\t8",
    "1 2  3\n4 5 6\n",
    '{"x": [[1, 2, 3], [4, 5, 6e1]]}',
    '[{"x": [1], "y": 2, "name": ["\\u00e9"], "flag": true}, {"x": [3], "y": -4, "name": [""], "flag": false}]',
    '{"x": {"a": 1.5, "b": NaN}, "y": [[1], [2, 3]], "flag": null}',
    '{"x": [1, 2, NaN]} // one\n\n/* two */ {"x": [4, 5, 6]}\n',
    'x\ty\tname\tflag\n1\t2\t"a" b\t0\n\t\t\t\n3\t4\t"c\t1\n',
    "2019,2020,2021\n1.5,2,3\n",
    "[[[1, 2], [3, -Infinity]]]",
]


def _written(write, *arguments, **keywords) -> bytes:
    file = io.BytesIO()
    write(file, *arguments, **keywords)
    return file.getvalue()


def text_files() -> Iterator[bytes]:
    for text in TEXTS:
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            yield text.encode(encoding)


def tensor_files() -> Iterator[bytes]:
    for array in (MATRIX, MATRIX.T, MATRIX.astype(">i8"), MATRIX > 2, np.float16(1), MATRIX.astype(np.complex64)):
        yield _written(np.save, array)
    for array in (np.array([["a", "bé"], ["", "c"]], ">U2").T, np.array([b"a", b"bc"])):
        yield _written(np.save, array)
    yield _written(np.savez, x=MATRIX, name=np.array(["a", "bc"]))
    yield _written(np.savez_compressed, MATRIX, y=np.arange(3))

    for array in (MATRIX, MATRIX.astype(np.int8), np.array(["a", "bc"], object)):
        yield numpy_helper.from_array(array, "x").SerializeToString()
    for element_type in (TensorProto.FLOAT, TensorProto.INT4, TensorProto.UINT64, TensorProto.DOUBLE):
        yield helper.make_tensor("x", element_type, [3], [1, 2, 3]).SerializeToString()
    numbers = {np.int64(1): np.array(2, np.float32)}
    for message in (
        numpy_helper.from_list([MATRIX, MATRIX[0]], "x"),
        numpy_helper.from_list([numbers], "x"),
        numpy_helper.from_dict(numbers, "x"),
        helper.make_map("x", TensorProto.STRING, [b"a"], numpy_helper.from_list([np.array(2, np.float32)])),
        numpy_helper.from_optional(MATRIX, "x"),
        numpy_helper.from_optional([MATRIX], "x"),
    ):
        yield message.SerializeToString()

    picture = Image.fromarray(np.arange(45, dtype=np.uint8).reshape(3, 5, 3) * 5)
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield _written(picture.convert(mode).save, "BMP")
    for mode in ("1", "L", "RGB"):
        yield _written(picture.convert(mode).save, "PPM")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for file_format in ("JPEG", "PNG", "WEBP", "JPEG2000"):
        yield _written(picture.save, file_format, exif=exif)
    yield from (b"P1\n# remark\n2 1\n0 1", b"P2 2 1 1000 3 999", b"P3 1 1 7 1 2 3")
