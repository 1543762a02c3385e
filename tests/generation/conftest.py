import pytest

from bench.models.seeded_decoder import SeededDecoder


@pytest.fixture
def folder(tmp_path):
    return SeededDecoder().save(tmp_path / "decoder")
