"""Whatever the manual has shown stays, and whatever it shows is on record. All else is free to change."""

import pytest

from tests.surface.entries import LISTERS, recorded, shown
from tests.surface.json_fields import documented_fields, json_fields

each_lister = pytest.mark.parametrize("lister", LISTERS, ids=lambda lister: lister.__name__)


@each_lister
def test_nothing_promised_has_gone(lister):
    assert recorded(lister)
    assert sorted(recorded(lister) - lister()) == []


@each_lister
def test_what_the_manual_shows_is_on_record(lister):
    assert sorted(shown(lister) - recorded(lister)) == [], "to promise it, run python -m tests.surface.entries"


def test_each_json_field_in_the_manual_is_written():
    for verb, fields in documented_fields()[0].items():
        written = {entry.rpartition(".")[2].split()[-1] for entry in json_fields() if entry.startswith(f"{verb} ")}
        assert fields <= written, verb
