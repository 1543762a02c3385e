"""JSON files as inputs."""

import pytest

PAIR = "float[N, 1] x, string[N] name"


@pytest.mark.parametrize(
    ("inputs", "content", "expected"),
    [
        (PAIR, '{"name": ["a", "b"], "x": [[1], [2.5]]}', {"x": [[1], [2.5]], "name": ["a", "b"]}),
        (PAIR, '\ufeff{"Name": ["a"], // who\r\n "X": [1], "note": 1}', {"x": [[1]], "name": ["a"]}),
        (PAIR, '[{"x": 1, "name": "a"}, {"name": "b", "x": null}]', {"x": [[1], ["NaN"]], "name": ["a", "b"]}),
        ("int64[2, 2] x", '[[1, 2.0], ["3", 9223372036854775807]]', {"x": [[1, 2], [3, 2**63 - 1]]}),
        ("double[2] x", '[0.1, "-Infinity"]', {"x": [0.1, "-Infinity"]}),
        ("float[3] x", "[NaN, Infinity,-Infinity] // NaN", {"x": ["NaN", "Infinity", "-Infinity"]}),
        ("string[2] x", r'["NaN \" // NaN", /* " */ "-Infinity\\"]', {"x": ['NaN " // NaN', "-Infinity\\"]}),
        ("optional(float) x", '{"x": NaN}', {"x": "NaN"}),
        ("float6e3m2[5] x", "[-28, 0.0625, 3.5, -1, 28]", {"x": [-28, 0.0625, 3.5, -1, 28]}),
        ("bool x", "true", {"x": True}),
        ("float[N] x", "[]", {"x": []}),
        ("seq(float[]) x", "[[1], [2, 3]]", {"x": [[1], [2, 3]]}),
        ("map(int64, float[]) x", '{"7": 0.5}', {"x": {"7": 0.5}}),
        ("optional(float[]) x", '{"x": null}', {"x": None}),
    ],
)
def test_values_take_the_declared_types(outputs, tmp_path, write_passthrough, inputs, content, expected):
    write_passthrough(inputs)
    (tmp_path / "in.json").write_text(content)
    assert outputs("model.onnx -i in.json") == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[[1, 2], [3]]", "at [1] there should be an array of 2"),
        ("[[1, [2]]]", "at [0, 1] there should be a single value"),
        ("[[1,\n 2,]]", "line 2"),
        ("[[1, 2.5]]", "element 1: '2.5' does not fit the type int32"),
        ('[["1,250", 2]]', "the comma in '1,250'"),
        ('[{"x": [1, 2]}, {"y": [3, 4]}]', "record 2 of 2 has no field 'x'"),
        ('[{"y": [1, 2]}, {"x": [3, 4]}]', "record 1 of 2 has no field 'x'"),
        ("[[1, NaN]]", "element 1: the value is missing"),
        ("[[1, -Infinity]]", "'-Infinity' does not fit"),
        ("[1, 2]\n/*\n*/\n[NaN, x]", "line 4, column 7"),
        ("[[1, 1e999]]", "1e999"),
        ("[[1, 2]] /* open", "line 1"),
        ("", "line 1"),
        ("1\n2,5\n3\n", "line 2 goes on"),
        ("[1, 2]\n[3, 4],", "line 2 goes on"),
        ('{"y": [[1, 2]]}', "nothing for the inputs 'x'"),
        ("[" * 200 + "]" * 200, "nested"),
    ],
)
def test_a_fault_is_named_with_its_place(onnx_run, tmp_path, write_passthrough, content, words):
    write_passthrough("int32[N, 2] x")
    (tmp_path / "in.json").write_text(content)
    assert words in onnx_run("model.onnx -i in.json", status=1)


@pytest.mark.parametrize("word", ["null", "NaN"])
def test_a_missing_value_is_not_taken_for_a_string(onnx_run, tmp_path, write_passthrough, word):
    write_passthrough("string[N] x")
    (tmp_path / "in.json").write_text(f'["a", {word}]')
    assert f"element 1 is {word}," in onnx_run("model.onnx -i in.json", status=1)


@pytest.mark.parametrize(
    ("inputs", "name", "content", "expected"),
    [
        (
            PAIR,
            "in.jsonl",
            '{"x": 1, "name": "a"}\r\n\r\n{"x": NaN, "name": "b"}',
            {"x": [[1], ["NaN"]], "name": ["a", "b"]},
        ),
        (PAIR, "in.json", '{"x": 1, "name": "a"}\n{"x": 2, "name": "b"}\n', {"x": [[1], [2]], "name": ["a", "b"]}),
        (PAIR, "in.ndjson", '{"x": 1, "name": "a"}\n', {"x": [[1]], "name": ["a"]}),
        (PAIR, "in.jsonl", '[{"x": 1, "name": "a"}]', {"x": [[1]], "name": ["a"]}),
        ("int64[N, 2] x", "in.jsonl", "[1, 2]\n[3, 4]\n", {"x": [[1, 2], [3, 4]]}),
        ("int64[N, 2] x", "in.jsonl", "[1, 2]\n", {"x": [[1, 2]]}),
        ("int64[N] x", "in.jsonl", "1\n2\n3", {"x": [1, 2, 3]}),
        ("seq(map(string, float[])) x", "in.jsonl", '{"a": 1}\n', {"x": [{"a": 1}]}),
    ],
)
def test_each_line_is_a_row_of_the_batch(outputs, tmp_path, write_passthrough, inputs, name, content, expected):
    write_passthrough(inputs)
    (tmp_path / name).write_text(content)
    assert outputs(f"model.onnx -i {name}") == expected
