"""CSV files as inputs and outputs."""

import csv
import io
import json
import resource

import numpy as np
import pytest

NAMED = "float[N, 1] age, float[N] yearly_income, string[N] city, int64[N] visits"
PEOPLE = {
    "age": [[31.5], [45]],
    "yearly_income": [52000.25, -1250.5],
    "city": ["Zürich", 'A, "B"'],
    "visits": [3, 1500],
}
HEADER = "age,yearly_income,city,visits\n"
CLEAN = HEADER + '31.5,52000.25,Zürich,3\n45,-1250.5,"A, ""B""",1500\n'
MATRIX = [[5.1, 3.5, 1400], [4.9, -3, 1.4]]


@pytest.fixture
def read(outputs, tmp_path, write_passthrough):
    def read_table(inputs, content, flags=""):
        write_passthrough(inputs)
        (tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return outputs(f"model.onnx -i table.csv {flags}")

    return read_table


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", "\n\n  \n"),
        ",,,\n" + CLEAN + " , ,,\n,,,\n",
        "Customers, by age\nExported,2024\n\n" + CLEAN,
        CLEAN.replace(HEADER, "AGE, Yearly Income ,City,Visits\n"),
        'id,visits,city,yearly_income,age,\na,3.0,Zürich,"52,000.25",3.15e1,\nb,"1,500","A, ""B""",\u22121250.5,+45,\n',
        'age;yearly_income;city;visits\n31,5;52.000,25;Zürich;3\n45;-1 250,5;A, "B";1.500\n',
        'age\tyearly_income\tcity\tvisits\n31.5\t52000.25\tZürich\t3\n45\t-1250.5\tA, "B"\t1500\n',
        'sep=:\nage:yearly_income:city:visits\n31.5:52000.25:Zürich:3\n45:-1250.5:A, "B":1500\n',
    ],
)
def test_columns_go_to_inputs_by_header_however_the_file_was_saved(read, content):
    assert read(NAMED, content) == PEOPLE


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("5.1,3.5,1400\n4.9,-3,1.4\n", ""),
        ("5,1;3,5;1400\n4,9;-3;1,4\n", ""),
        ("Flowers\n\nlength,width,mass\n5.1,3.5,1400\n4.9,-3,1.4\n", ""),
        (",length,width,mass\n0,5.1,3.5,1400\n1,4.9,-3,1.4\n", ""),
        ("x_2,kind,x_0,x_1\n1400,a,5.1,3.5\n1.4,b,4.9,-3\n", ""),
        ("X3,X1,X2\n1400,5.1,3.5\n1.4,4.9,-3\n", ""),
        ("mass,kind,width,length\n1400,a,3.5,5.1\n1.4,b,-3,4.9\n", "--columns length,width,mass"),
        ("0,1,2\n5.1,3.5,1400\n4.9,-3,1.4\n", "--columns x=0,1,2"),
        ("2019,2020,2021\n5.1,3.5,1400\n4.9,-3,1.4\n", "--columns 2019,2020,2021"),
        ("  5.1   3.5  1400 \n  4.9    -3   1.4\n", ""),
        ("Flowers,,\n,,\n5.1,3.5,1400\n4.9,-3,1.4\n", ""),
        ("5.1, 3.5, 1400\n4.9, -3, 1.4\n", ""),
        ("5.1:3.5:1400\n4.9:-3:1.4\n", "--separator :"),
    ],
)
def test_one_input_takes_several_columns(read, content, flags):
    assert read("float[N, 3] x", content, flags) == {"x": MATRIX}


@pytest.mark.parametrize(
    ("declared", "content", "flags", "expected"),
    [
        ("float[N]", "x\n1,5\n2,25\n", "", [1.5, 2.25]),
        ("float[N]", "x;y\n1.250;a\n", "--decimal comma", [1250]),
        ("float[N]", "x;y\n1.250;a\n", "--decimal point", [1.25]),
        ("float[N]", "x,y\n1.250,a\n", "", [1.25]),
        ("float[N]", 'x\n""\nNA\n-inf\n', "", ["NaN", "NaN", "-Infinity"]),
        ("float[N, 2]", "0,1\n2,3\n", "--no-header", [[0, 1], [2, 3]]),
        ("float[N, 2]", "2019,2020\n2,3\n", "--no-header", [[2019, 2020], [2, 3]]),
        ("float[N, 2]", "1950,2020\n1901,1980\n", "", [[1950, 2020], [1901, 1980]]),
        ("float[N, 3]", "1,2,3\n4,5.5,6\n", "", [[1, 2, 3], [4, 5.5, 6]]),
        ("float[N]", "1 250\n2 500\n", "", [1250, 2500]),
        ("float[N]", "unit price\n1 250\n2 500\n", "", [1250, 2500]),
        ("float[N, M]", "price\n1 234\n2 345\n", "", [[1234], [2345]]),
        ("float[N, M]", "price\n1,5\n2,25\n", "", [[1.5], [2.25]]),
        ("float[N, M]", "1 234\n2 345\n", "--separator ,", [[1234], [2345]]),
        ("float[N, 2]", "1 234\n2 345\n", "", [[1, 234], [2, 345]]),
        ("float[N]", "Houses\n\narea\n1850\n2400\n", "", [1850, 2400]),
        ("float[N, 2]", "from,to\n2019,2020\n2018,2021\n", "", [[2019, 2020], [2018, 2021]]),
        ("float[N, 2]", "Source:,Eurostat\n\na,b\n0,1\n", "", [[0, 1]]),
        ("float[N, 2]", "Source:,Eurostat\n\n2019,2020\n1.5,2\n", "--columns 2019,2020", [[1.5, 2]]),
        ("float[N, 2]", ",a,b\nq,3,4\n# 1,1,2\nr,5,6\n", "", [[3, 4], [1, 2], [5, 6]]),
        ("string[N]", "x\n# 1 hit\nb\n", "", ["# 1 hit", "b"]),
        ("float[N]", "x\r\r\n1\r\r\n2\r\r\n", "", [1, 2]),
        ("uint64[N]", f"x\n{2**64 - 1}\n", "", [2**64 - 1]),
        ("bool[N, 2]", "a,b\nTrue,False\n", "", [[True, False]]),
        ("string[N]", "x\na;b, c\nd\te\n", "", ["a;b, c", "d\te"]),
        ("float16[N]", "x\n0.3\n65504\nNaN\n", "", [float(np.float16(0.3)), 65504, "NaN"]),
        ("int64[N]", f"x\n{2**63 - 1}\n{-(2**63)}\n", "", [2**63 - 1, -(2**63)]),
        ("bool[N]", "x\nTRUE\nfalse\n1\n", "", [True, False, True]),
        ("string[N]", 'x\n007\n"two\nlines"\nNA\n', "", ["007", "two\nlines", "NA"]),
        ("string[N]", "x\nproduct\nsum\n", "", ["product", "sum"]),
        ("string[N]", "x\nZürich\n".encode("cp1252"), "--encoding windows-1252", ["Zürich"]),
    ],
)
def test_cells_become_elements(read, declared, content, flags, expected):
    assert read(f"{declared} x", content, flags) == {"x": expected}


@pytest.mark.parametrize(
    ("inputs", "content", "words"),
    [
        ("float[N] x", "x;y\n2;a\n1.250;b\n", ["'1.250'", "line 3", "--decimal"]),
        ("float[N] x", 'x,y\n"1,250",a\n', ["'1,250'", "--decimal"]),
        ("float[N] x", "x;y\n1.5;a\n2,5;b\n", ["'1.5'", "'2,5'", "decimal comma"]),
        ("float[N] x", "x,y\n1,a\n2,5,b\n", ["line 3", "3 cells"]),
        ("float[N] x", "x\n1\n#DIV/0!\n", ["line 3, column 'x'", "#DIV/0!"]),
        ("float[N] x", "x\n1e39\n", ["1e39", "does not fit"]),
        ("float[N] x", "x,x\n1,2\n", ["columns 1 and 2"]),
        ("float[N] x", "x\n1\n2\nTotal\n", ["line 4", "Total"]),
        ("string[N] x", 'id,x\n1,whole\n2,"cut sh', ["line 3", "quote"]),
        ("string[N] x", 'id\tx\n1\t"Jaws\n2\tok\n3\t12"\n', ["line 2", "quote"]),
        ("string[N] x", 'x\tid\n"Jaws\t1\n12"\t2\n', ["line 2", "quote"]),
        ("string[N] x", 'x,id\n"Jaws, the film" is great,1\n', ["line 2", "3 cells"]),
        ("int64[N, 2] x", "1,2\n,\n3,4\n", ["line 2", "missing"]),
        ("int64[N] x", "x\n1\n\n3\n", ["line 3", "missing"]),
        ("int64[N] x", "x\n1.23457E+17\n", ["1.23457E+17", "int64"]),
        ("uint64[N] x", f"x\n{2**64}\n", ["line 2", "uint64"]),
        ("float[N, 3] x", ",a,b\n0,1,2\n", ["3 columns", "has 2"]),
        ("float[N, 3] x", "2019,2020,2021\n1.5,2,3\n", ["line 1", "--columns 2019,2020,2021"]),
        ("float[N, 3] x", "2021;2020;2019\n1900;2000;1950\n", ["line 1", "header or data"]),
        ("float[N, 3] x", "Sales\n\n1990,2005,2021\n7,8,9\n", ["line 3", "header or data"]),
        ("float[N, M] x", ",2019,2020\n0,1.5,2\n", ["line 1", "--columns 2019,2020"]),
        ("float[N, 3] x", "400,450,500\n0.1,0.2,0.3\n", ["line 1", "header or data"]),
        ("float[N] x", "2020\n1.5\n", ["line 1", "header or data"]),
        ("float[N] x", 'x\n1\n"2\n3\n', ["line 3", "quote"]),
        ("float[N, 3] x", "2010,2015,2018\n1.5,2000,2.5\n", ["line 1", "header or data"]),
        ("float[N, 3] x", "2015,2010,2018\n1900,2050,1999\n3,4,5\n", ["line 1", "header or data"]),
        ("float[N, 3] x", "2019.0,2020.0,2021.0\n1.5,2,2.5\n", ["line 1", "header or data"]),
        ("float[N, 2] x", "2019,2020\n1900,1950\n", ["line 1", "header or data"]),
        ("float[N, 2] x", "2010,2020\n,\n1.5,2\n", ["line 1", "header or data"]),
        ("float[N, 2] x", "Source:,Eurostat\n\n2019,2020\n1.5,2\n", ["line 3", "--columns 2019,2020"]),
        ("float[N, 3] x", "sales,sales,sales\n2019,2020,2021\n1.5,2,2.5\n", ["line 2", "header or data"]),
        ("float[N] x", "Sales\n2020\n1.5\n", ["line 2", "--columns 2020 or --columns Sales"]),
        ("float[N] x", "mass\nunknown\n1\n", ["line 2", "--columns mass"]),
        ("float[N, 2] x", "a,b\nlost,lost\n1,2\n", ["line 2", "--columns a,b"]),
        ("float[N, 2] x", "a,b\nlost,\n1,2\n", ["line 2", "'lost'"]),
        ("float[N, 2] x", "a,b\n?,?\n1,2\n", ["line 2", "'?'"]),
        ("float[N, 2] x", "?,?\n1,2\n", ["line 1", "'?'"]),
        ("float[N] x", "price\n\n#DIV/0!\n1\n", ["line 3", "#DIV/0!"]),
        ("float[N, 2] x", "1,2\n# 1,3\n4,5\n", ["line 2", "'# 1'"]),
        ("float[N, M] x", "1 234\n2 345\n", ["line 1", "--separator"]),
        ("float[N, M] x", "unit price\n1 234\n2 345\n", ["line 2", "--separator"]),
        ("float[N] x", "100 200 300\n", ["line 1", "--separator"]),
        ("float[N] x", "1,5\n", ["line 1", "has 2"]),
        ("float[N, 1] x", "1,2,4\n", ["line 1", "has 3"]),
        ("float[N, 3] x", "a\n1\n2\n4\n", ["line 1", "has 1"]),
        ("string[N] x", 'x\ta\t"note\nr1\t1\tx\nr2\t2\t5"\nr3\t3\ty\n', ["line 1", "quote"]),
        ("string[N] x", 'x\ta\tb\tc\nr1\t1\t"oops\nr2\t2\tok\tk\nr3\t3\t5"\tk\nr4\t4\ty\tk\n', ["line 2", "quote"]),
        ("string[N] x", 'a\tb\tx\tc\n"oops\t5"\tr1\tk\n', ["line 2", "3 cells"]),
        ("float[N] x", "x\n", ["no rows"]),
        ("float[N] x", "\n", ["empty"]),
        ("float[N, 2] x", "0,1\n2,3\n", ["header or data", "--no-header"]),
        ("float[N, 2] x", "a,b,c\n1,2,3\n", ["2 columns", "has 3", "--columns"]),
        ("float[N, 2] x", "about 1,2\n3,4\n", ["line 1", "about 1"]),
        ("int8[N] x", "x\n128\n", ["128", "int8"]),
        ("uint8[N] x", "x\n-1\n", ["-1", "uint8"]),
        ("int64[N] x", "x\n1.5\n", ["1.5", "int64"]),
        ("int64[N] x", "x,y\n,1\n", ["line 2", "missing"]),
        ("string[N] x", "x\nZürich\n".encode("cp1252"), ["line 2", "--encoding"]),
        (NAMED, CLEAN.replace("city", "town"), ["'city'", "'town'"]),
    ],
)
def test_what_is_unclear_or_wrong_is_named(onnx_run, tmp_path, write_passthrough, inputs, content, words):
    write_passthrough(inputs)
    (tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    message = onnx_run("model.onnx -i table.csv", status=1)
    assert [word for word in ["table.csv", *words] if word not in message] == [], message


@pytest.mark.parametrize(
    ("inputs", "content", "expected", "warning"),
    [
        ("float[N, 2] x", "1,2\n,\n3,4\n", [[1, 2], ["NaN", "NaN"], [3, 4]], "line 2 has no values"),
        ("float[N, 2] x", ",\n3,4\n", [["NaN", "NaN"], [3, 4]], "line 1 has no values"),
        ("float[N] x", "id\tx\n\t\nb\t2\n", ["NaN", 2], "line 2 has no values"),
        ("float[N] x", "x\n1\n\n3\n\n", [1, "NaN", 3], "line 3 has no values"),
        ("string[N] x", "id;x\n1;a\n;\n3;c\n", ["a", "", "c"], "line 3 has no values"),
        ("float[N] x", "id,x\na,1\n,\n", [1], "line 3 is left out"),
        ("float[N] x", "company,x\nShell,1\nBP,2\nTotal,7\n", [1, 2, 7], "line 4 is read as a record"),
        ("float[N] x", "company,x\nShell,1\nBP,2\nEni,4\nTotal,8\n", [1, 2, 4, 8], "line 5 is read as a record"),
        ("float[N] x", "id;x\na;0,1\nb;0,2\nc;4\nTOTAL:;4,3\n", [0.1, 0.2, 4], "line 5 is left out"),
        ("string[N] x", 'id,x\n1,"a\n2,b"\n', ["a\n2,b"], "line 2 opens a quote"),
        ("float[N] x", "x\n1\n# checked\n2\n", [1, 2], "line 3 is left out as a comment"),
        ("float[N, 2] x", ",a,b\nq,NA,NA\nr,1,2\n", [["NaN", "NaN"], [1, 2]], "line 2, column 'a'"),
        ("int64[N] x", "id,x\na,1\nb,3\nc,1\n,\nTotal,5\n", [1, 3, 1], "line 6 is left out"),
        ("int64[N] x", "id,x,y\na,1,1\nb,3,2\nTotal,,3\n", [1, 3], "line 4 is left out"),
        ("int64[N] x", "id,x\na,1\nTotal\n", [1], "line 3 is left out"),
        ("int64[N] x", "id,x,y\na,1,0\nb,3,0\nc,1,0\nTotal,5,0\n", [1, 3, 1], "line 5 is left out"),
        ("string[N] x", "id,x,y\n1,a,1\n2,b,2\nTotal,,3\n", ["a", "b"], "line 4 is left out"),
        ("string[N] x", "x,y\na,1\nb,1\nc,1\nsum,3\n", ["a", "b", "c", "sum"], "line 5 is read as a record"),
        ("int64[N] x", "id,x,y\nBP,1,2\nShell,0,7\nEni,1,1\nTotal,2,55\n", [1, 0, 1, 2], "line 5 is read as a record"),
        ("int64[N] x", "id,x\nBP,0\nShell,0\nEni,0\nTotal,0\n", [0, 0, 0, 0], "line 5 is read as a record"),
    ],
)
def test_a_doubtful_row_shifts_no_other_and_is_named(onnx_run, read, inputs, content, expected, warning):
    assert read(inputs, content) == {"x": expected}
    assert warning in onnx_run("model.onnx -i table.csv")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "text", ['"Jaws" is great', '"Jaws" beats "Alien"', 'a 12" disc', 'so "good"', '""so"" it goes']
)
def test_quotes_that_enclose_no_whole_cell_are_text(read, separator, text):
    content = f'x,id\n{text},1\n"quoted",2\n{text},3\n'.replace(",", separator)
    assert read("string[N] x", content) == {"x": [text, "quoted", text]}


@pytest.mark.parametrize("later", ["plain", 'she said "no" twice', '"Alien" too'])
def test_a_stray_quote_between_tabs_swallows_no_row(read, later):
    assert read("string[N] x", f'id\tx\n1\t"Jaws\n2\tok\n3\t{later}\n') == {"x": ['"Jaws', "ok", later]}


@pytest.mark.parametrize("name", ["x.tsv", "x.txt"])
def test_stray_quotes_in_one_column_swallow_no_row(onnx_run, outputs, tmp_path, write_passthrough, name):
    write_passthrough("string[N] x")
    (tmp_path / name).write_text('x\n"stray\nplain\n')
    assert outputs(f"model.onnx -i {name}") == {"x": ['"stray', "plain"]}
    (tmp_path / name).write_text('x\n"stray\nplain\nhe is 5"\nlast\n')
    assert "line 2 opens a quote" in onnx_run(f"model.onnx -i {name}", status=1)


@pytest.mark.parametrize("content", ["x\tnote\na,b\nc,d\ne,f\tg\n", 'x,note\n"a,b",\n"c,d",\n"e,f",g\n'])
def test_a_tsv_file_is_split_at_tabs_if_it_has_any(outputs, tmp_path, write_passthrough, content):
    write_passthrough("string[N] x")
    (tmp_path / "x.tsv").write_text(content)
    assert outputs("model.onnx -i x.tsv") == {"x": ["a,b", "c,d", "e,f"]}


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_text_that_a_csv_writer_quotes_comes_back(read, delimiter):
    random = np.random.default_rng(0)
    letters = list('ab"" \n,' + delimiter.strip())
    texts = ["".join(random.choice(letters, random.integers(0, 8))).strip() for _ in range(300)]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "x"), *enumerate(texts)])
    assert read("string[N] x", file.getvalue()) == {"x": texts}


@pytest.mark.parametrize("declared", ["double[N, 3]", "double[N, M]"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fmt": "%.3f"},
        {"fmt": "%10.3f"},
        {"delimiter": ","},
        {"header": "a b c"},
        {"header": "x_0 x_1 x_2"},
        {"header": "Made today, by us\nin 2024", "footer": "the end"},
        {"header": "a b c", "comments": ""},
    ],
    ids=str,
)
def test_reads_what_savetxt_writes(outputs, tmp_path, write_passthrough, declared, options):
    write_passthrough(f"{declared} x")
    np.savetxt(tmp_path / "x.txt", [[1.25, -2.5, np.nan], [100.125, 1, 2]], **options)
    assert outputs("model.onnx -i x.txt") == {"x": [[1.25, -2.5, "NaN"], [100.125, 1, 2]]}


@pytest.mark.parametrize(
    ("declared", "saved", "expected"),
    [
        ("int64[N, 3]", [[0, 1, 2]], [[0, 1, 2]]),
        ("int64[N]", [7, -8], [7, -8]),
        ("double[N]", [0.1], [0.1]),
        ("double[N]", [2000, 0.5], [2000, 0.5]),
        ("double[N]", [[1, 2, 4]], [1, 2, 4]),
        ("double[1, 3]", [1, 2, 4], [[1, 2, 4]]),
        ("double[N, 3]", [1, 2, 4], [[1, 2, 4]]),
        ("double[1, M]", [1, 2, 4], [[1, 2, 4]]),
        ("double[N, M]", [1, 2, 4], [[1], [2], [4]]),
    ],
)
def test_savetxt_of_one_row_or_one_column(outputs, tmp_path, write_passthrough, declared, saved, expected):
    write_passthrough(f"{declared} x")
    np.savetxt(tmp_path / "x.out", saved)
    assert outputs("model.onnx -i x.out") == {"x": expected}


@pytest.mark.parametrize("delimiter", " ,\t")
def test_savetxt_with_named_columns_and_a_footer(outputs, tmp_path, write_passthrough, delimiter):
    write_passthrough("float[N] a, float[N] b")
    np.savetxt(tmp_path / "x.txt", [[1, 2], [3, 4]], delimiter=delimiter, header=f"b{delimiter}a", footer="5 6\nend")
    assert outputs("model.onnx -i x.txt") == {"a": [2, 4], "b": [1, 3]}


@pytest.mark.parametrize("flags", ["--columns a --columns b", "--columns b --columns x=a"])
def test_columns_for_which_no_input_is_left_are_refused(onnx_run, tmp_path, write_passthrough, flags):
    write_passthrough("float[N] x")
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    assert "no input is left for --columns b" in onnx_run(f"model.onnx -i table.csv {flags}", status=1)


def test_columns_without_a_name_go_to_the_input_that_is_left(read):
    assert read("float[N] x, float[N] y", "a,b\n1,2\n", "--columns a --columns x=b") == {"x": [2], "y": [1]}


def test_part_of_an_input_with_a_default_leaves_the_default(outputs, tmp_path, write_model):
    write_model("graph (float[1, 2] x, float[1] y) => (float[1, 2] x) <float[1, 2] x = {5, 6}, float[1] y = {7}> {}")
    (tmp_path / "table.csv").write_text("x_0\n1\n")
    assert outputs("model.onnx -i table.csv") == {"x": [[5, 6]]}


def test_thousands_of_columns_take_little_time(read):
    pixels = np.arange(50 * 3072).reshape(50, 3072) % 251
    content = "".join(",".join(map(str, row)) + "\n" for row in pixels)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert read("int64[N, 3072] x", content) == {"x": pixels.tolist()}
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 10


def test_warns_of_missing_values_and_of_columns_that_go_by_position(onnx_run, read):
    read("float[N, 2] x", "a,b\n1,2\n3,\n")
    output = onnx_run("model.onnx -i table.csv")
    assert "the first at line 3, column 'b'" in output
    assert "from 'a' to 'b'" in output


def test_outputs_make_one_table_in_which_text_stays_text(onnx_run, tmp_path, write_model):
    write_model("graph (string[N] name, float[N, 2] x) => (string[N] name, float[N, 2] x) {}")
    (tmp_path / "in.csv").write_text('name,x_0,x_1\n=1+2,0.1,-2\n" @SUM(A1)",3,4\n"a,""b""\nc",5,6\n')
    onnx_run("model.onnx -i in.csv -o . --output-format csv")
    with (tmp_path / "outputs.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["name", "x_0", "x_1"],
            ["'=1+2", "0.1", "-2.0"],
            ["' @SUM(A1)", "3.0", "4.0"],
            ['a,"b"\nc', "5.0", "6.0"],
        ]


def test_a_label_that_is_a_number_is_no_formula(onnx_run, tmp_path, write_passthrough):
    write_passthrough("string[N] x")
    harmless = ["-1", "+1", "-0.5", "-1e-3", "-1,5", "-", "+"]
    formulas = ["-1+2", "-A1", "+inf", "-1e", "=1", "@1", "\t1", "-2+3+cmd|' /C calc'!A0"]
    (tmp_path / "in.json").write_text(json.dumps(harmless + formulas))
    onnx_run("model.onnx -i in.json -o . --output-format csv")
    with (tmp_path / "outputs.csv").open(newline="") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["x", *harmless, *(f"'{text}" for text in formulas)]


def test_a_sequence_of_maps_has_a_column_for_each_key(onnx_run, tmp_path, write_passthrough):
    write_passthrough("seq(map(string, float[])) p")
    (tmp_path / "in.json").write_text('[{"no": 0.25, "yes": 0.75}, {"no": 1, "yes": 0}]')
    onnx_run("model.onnx -i in.json -o . --output-format csv")
    assert (tmp_path / "outputs.csv").read_text() == '"p_no","p_yes"\n0.25,0.75\n1.0,0.0\n'


def test_outputs_of_different_lengths_make_no_table(onnx_run, write_passthrough):
    write_passthrough("float[2] x, float[3] y")
    assert "'x' has 2 rows and 'y' has 3" in onnx_run("model.onnx -o . --output-format csv", status=1)
