"""Operators that look inside strings."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

import sardonyx
from tests.support import check_model, check_node, node_model, open_session

SENTENCES = ["The quick, brown fox", "", "  naïve   café;日本語 ", "a"]
UNIGRAMS_TO_TRIGRAMS = {
    "ngram_counts": [0, 2, 6],
    "ngram_indexes": [4, 0, 2, 1, 3],
    "min_gram_length": 1,
    "max_gram_length": 3,
    "max_skip_count": 0,
    "mode": "TF",
}
POOL = [1, 2, 1, 2, 2, 2, 1, 2, 3]
TOKENS = np.array([[1, 2, 2, 9, 3, 1, 2, 3], [2, 2, 2, 1, 1, 2, 2, 3]])


def strings(nested):
    return np.array(nested, object)


def tokenizer_model(texts, **attributes):
    model = node_model("Tokenizer", [texts], **{"mark": 0, "mincharnum": 1, "pad_value": "#", **attributes})
    proto = onnx.load_from_string(model.data)
    proto.graph.node[0].domain = "com.microsoft"
    proto.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    proto.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.STRING
    return replace(model, data=proto.SerializeToString())


def tf_idf_model(**attributes):
    return node_model("TfIdfVectorizer", [TOKENS], **{**UNIGRAMS_TO_TRIGRAMS, "pool_int64s": POOL, **attributes})


@pytest.mark.parametrize(
    ("left", "right"), [(["a", "é"], ["", "b"]), ([["a"], ["b"]], ["1", "2", "3"]), ("x", [[["y"]]]), ([], "x")]
)
def test_string_concat_broadcasts(left, right):
    check_node("StringConcat", [strings(left), strings(right)], strings(left) + strings(right))


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, ["École", "the", "THE", "Жук", ""]),
        ({"case_change_action": "UPPER"}, ["ÉCOLE", "THE", "THE", "ЖУК", ""]),
        ({"case_change_action": "LOWER", "stopwords": ["The"]}, ["école", "жук", ""]),
        ({"stopwords": ["the", "école"], "is_case_sensitive": 1}, ["École", "THE", "Жук", ""]),
        ({"stopwords": ["the", "école", "жУК", ""]}, [""]),
        ({"case_change_action": "LOWER", "locale": "xx_YY"}, ["école", "the", "the", "жук", ""]),
    ],
)
def test_string_normalizer(attributes, expected):
    words = strings(["École", "the", "THE", "Жук", ""])
    check_node("StringNormalizer", [words], strings(expected), **attributes)
    check_node("StringNormalizer", [words[None]], strings([expected]), **attributes)


@pytest.mark.parametrize("locale", ["en_US", "tr_TR", "az-AZ", "tr.UTF-8", "true", "/absent", ""])
def test_only_turkish_and_azerbaijani_have_a_dotless_i(locale):
    lower, upper = ("iıiıß", "İIİIß") if locale[:3] in ("tr_", "az-", "tr.") else ("iiiıß", "IIİIß")  # noqa: RUF001
    for action, expected in (("LOWER", lower), ("UPPER", upper)):
        words = strings(["iIİıß"])  # noqa: RUF001
        check_node("StringNormalizer", [words], strings([expected]), case_change_action=action, locale=locale)


def test_a_locale_is_never_loaded(tmp_path, monkeypatch):
    """The C library would look for it in `LOCPATH`, and map it."""
    installed = Path("/usr/lib/locale/C.utf8")
    if not installed.exists():
        pytest.skip("there is no locale to copy")
    shutil.copytree(installed, tmp_path / "plain.UTF-8")
    monkeypatch.setenv("LOCPATH", str(tmp_path))

    model = node_model("StringNormalizer", [strings(["é"])], case_change_action="UPPER", locale="plain")
    session = open_session(model)

    assert session.run(None, model.feeds)[0].tolist() == ["É"]
    assert f"{tmp_path}/" not in Path("/proc/self/maps").read_text()


def test_changing_case_keeps_characters_of_every_size():
    check_node("StringNormalizer", [strings(["aé日😀𐐨"])], strings(["AÉ日😀𐐀"]), case_change_action="UPPER")


@pytest.mark.parametrize("delimiter", [None, "", "-", "--"])
@pytest.mark.parametrize("maxsplit", [None, 0, 2])
def test_string_split(delimiter, maxsplit):
    texts = ["a-b--c-", " one\ttwo  three four", "", "---"]
    rows = [text.split(delimiter or None, -1 if maxsplit is None else maxsplit) for text in texts]
    counts = np.array([len(row) for row in rows])
    padded = strings([row + [""] * (counts.max() - len(row)) for row in rows])
    expected = [padded.reshape(2, 2, -1), counts.reshape(2, 2)]
    check_node("StringSplit", [strings(texts).reshape(2, 2)], expected, delimiter=delimiter, maxsplit=maxsplit)


def test_string_split_trims_the_unsplit_rest():
    check_node("StringSplit", [strings("a b c ")], [strings(["a", "b c"]), np.array(2)], maxsplit=1)


@pytest.mark.parametrize("pattern", [r"[A-Za-z, ]+", r".*日..\s", r"a|The", r"", r"(?i)the.*?"])
def test_regex_full_match(pattern):
    expected = np.array([re.fullmatch(pattern, text) is not None for text in SENTENCES])
    check_node("RegexFullMatch", [strings(SENTENCES)], expected, pattern=pattern)


@pytest.mark.parametrize("mark", [0, 1])
@pytest.mark.parametrize(
    "attributes",
    [
        {"tokenexp": "[a-zA-Z0-9_]+"},
        {"tokenexp": r"\pL|\pL+", "mincharnum": 4},
        {"tokenexp": "."},
        {"tokenexp": "absent"},
        {"separators": [""]},
        {"separators": [" ", "[,;]"]},
        {"separators": [" +", "本"], "mincharnum": 2},
    ],
    ids=str,
)
def test_tokenizer(attributes, mark):
    for texts in (strings(SENTENCES), strings(SENTENCES).reshape(2, 2)):
        check_model(tokenizer_model(texts, mark=mark, **attributes), levels=["all"])


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"max_skip_count": 2},
        {"max_skip_count": 50, "min_gram_length": 2},
        {"max_gram_length": 1},
        {"mode": "IDF"},
        {"mode": "IDF", "weights": [0.5, 2.0, 3.0, 4.0, 5.0]},
        {"mode": "TFIDF", "weights": [0.5, 2.0, 3.0, 4.0, 5.0]},
    ],
    ids=str,
)
def test_tf_idf_vectorizer(attributes):
    attributes = UNIGRAMS_TO_TRIGRAMS | attributes
    for tokens in (TOKENS, TOKENS[0].astype(np.int32), TOKENS[:, :0]):
        check_model(node_model("TfIdfVectorizer", [tokens], pool_int64s=POOL, **attributes), levels=["all"])
    words, pool = TOKENS.astype(str).astype(object), [str(token) for token in POOL]
    check_model(node_model("TfIdfVectorizer", [words], pool_strings=pool, **attributes), levels=["all"])


def test_tf_idf_columns_without_an_ngram_stay_zero():
    attributes = UNIGRAMS_TO_TRIGRAMS | {"ngram_counts": [0], "ngram_indexes": [3, 1], "mode": "TFIDF"}
    expected = np.array([0, 10, 0, 1], np.float32)
    check_node("TfIdfVectorizer", [[7, 8, 7]], expected, pool_int64s=[7, 8], weights=[0.5, 10.0], **attributes)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (node_model("RegexFullMatch", [strings(["a"])], pattern="(a"), "not a regular expression"),
        (node_model("StringConcat", [strings(["a"] * 2), strings(["b"] * 3)]), r"\[2\].*\[3\]"),
        (node_model("StringNormalizer", [strings([["a"], ["b"]])]), r"\[1, C\]"),
        (node_model("StringNormalizer", [strings(["a"])], case_change_action="TITLE"), "TITLE"),
        (tokenizer_model(strings(["a"]), tokenexp=".", mincharnum=2), "mincharnum"),
        (tf_idf_model(ngram_indexes=[0, 1]), "has only 2 columns"),
        (tf_idf_model(ngram_counts=[0, 20]), "ngram_counts"),
        (tf_idf_model(ngram_indexes=[4, 0, -2, 1, 3]), "negative"),
        (tf_idf_model(mode="IDF", weights=[1.0]), "1 weights for 5"),
        (tf_idf_model(pool_int64s=[1] * 9), "same n-gram"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_node_is_refused(model, cause):
    with pytest.raises(sardonyx.Error, match=cause):
        open_session(model).run(None, model.feeds)


@pytest.mark.parametrize("text", [b"\xff", b"a\xc3", b"\x80", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])
def test_text_that_is_not_utf8_is_refused(text):
    session = open_session(tokenizer_model(strings(["a"]), tokenexp="."))
    with pytest.raises(sardonyx.InvalidArgumentError, match="not UTF-8"):
        session.run(None, {"input0": [text]})
