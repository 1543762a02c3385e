"""Config entries and provider options stay accepted, and each is on record.

A line of `option_keys.txt` is `OWNER KEY=VALUE`. It is written by hand, because only a valid value can be tried.
"""

import re
import warnings

import pytest

import sardonyx
from sardonyx._providers import public_name
from tests.support import Graph
from tests.surface.entries import RECORDS, ROOT

ENTRIES = [tuple(re.split("[ =]", line)) for line in (RECORDS / "option_keys.txt").read_text().splitlines()]
PROVIDERS = ("cpu", "cuda", "dnnl", "openvino")

# The ways in which the sources name a key: to an `OptionReader`, or in a constant.
NAMING = re.compile(
    r"""
      \b(?:reader|options)\.(?:text|flag|number|choice)\(\s*("[^"]+")
    | \b(?:reader|options)\.ignore\(\{([^}]*)}
    | (?:_k|K)ey\ =\s*("\w+\.[\w.]+")
    """,
    re.VERBOSE,
)


def entries_of(*owners):
    return [entry for entry in ENTRIES if entry[0] in owners]


def keys_in(folder):
    sources = "".join(path.read_text() for path in (ROOT / folder).rglob("*") if path.suffix in (".cc", ".h"))
    return {key for match in NAMING.finditer(sources) for key in re.findall(r'"([^"]+)"', match[match.lastindex])}


def is_known(owner, key, value):
    """A value that is refused raises."""
    graph, log = Graph(), []
    options = sardonyx.SessionOptions(log_callback=log.append, log_severity_level=2)
    if owner == "config":
        options.add_session_config_entry(key, value)
    elif public_name(owner) in sardonyx.get_available_providers():
        options.add_provider(owner, {key: value})
    else:
        pytest.skip(f"{owner} cannot start")
    sardonyx.InferenceSession(graph.build(-graph.input([1.0])).data, options)
    return not any(f"'{key}'" in record.message for record in log)


@pytest.mark.parametrize(("owner", "key", "value"), entries_of("config", *PROVIDERS))
def test_a_session_accepts_each(owner, key, value):
    assert is_known(owner, key, value)


@pytest.mark.parametrize("owner", ["config", *PROVIDERS])
def test_a_key_that_had_gone_would_be_noticed(owner):
    assert not is_known(owner, "gone", "1")


def test_a_run_accepts_each():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _, key, value in entries_of("run"):
            sardonyx.RunOptions().add_run_config_entry(key, value)


def test_the_sources_name_the_keys_on_record_and_no_others():
    """This also holds the keys that cannot be tried here: those of a provider that cannot start."""

    def recorded(*owners):
        return {key for _, key, _ in entries_of(*owners)}

    common = keys_in("runtime")
    assert recorded("config", "run", "cpu") <= common <= recorded("config", "run", *PROVIDERS)
    for provider in PROVIDERS:
        assert keys_in(f"providers/{provider}") == recorded(provider) - common, provider
    assert keys_in("bindings") == set()
