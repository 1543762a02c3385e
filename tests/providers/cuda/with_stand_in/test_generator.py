"""Paged attention and sampling on the device."""

import pytest

from bench.models.seeded_decoder import SeededDecoder
from tests.generation.checks import (
    DECODERS,
    SAMPLINGS,
    check_against_onnx_runtime,
    check_sampling,
    ids,
    open_generator,
    prompt_of,
)


def cuda_generator(folder, **options):
    generator = open_generator(folder, ["CUDAExecutionProvider", "CPUExecutionProvider"], **options)
    placed = {
        node.provider for node in generator.get_placement() if node.op in ("PagedAttention", "SampleTokens", "MatMul")
    }
    assert placed == {"CUDAExecutionProvider"}
    return generator


@pytest.mark.parametrize("name", DECODERS)
def test_log_probabilities_are_onnx_runtimes(name, tmp_path):
    generator = cuda_generator(DECODERS[name].save(tmp_path))
    check_against_onnx_runtime(generator, tmp_path, [1, 126, 170], 3e-2 if name == "float16" else 1e-4)


def test_a_narrow_cache(tmp_path):
    generator = cuda_generator(SeededDecoder().save(tmp_path), cache_type="float16")
    check_against_onnx_runtime(generator, tmp_path, [130], 5e-3)


@pytest.mark.parametrize("settings", SAMPLINGS, ids=str)
def test_sampling_follows_its_definition(settings, tmp_path):
    check_sampling(cuda_generator(SeededDecoder(layers=1).save(tmp_path)), settings, seeds=8)


@pytest.mark.parametrize("conversations", [1, 6])
@pytest.mark.parametrize("name", ["int4", "float16"])
def test_a_token_is_one_replay_and_one_wait(gpu, name, conversations, tmp_path):
    generator = cuda_generator(DECODERS[name].save(tmp_path), speculates=False)
    settings = {"temperature": 0.8, "top_p": 0.9, "stop_tokens": []}
    requests = [generator.start(prompt_of(3, seed), **settings) for seed in range(conversations)]
    for _ in range(conversations * 2 + 6):
        generator.step()
    gpu.replays = gpu.waits = gpu.patches = gpu.copied_bytes = gpu.uploaded_bytes = gpu.downloaded_bytes = 0

    for _ in range(10):
        generator.step()

    assert (gpu.replays, gpu.waits, gpu.patches, gpu.copied_bytes) == (10, 10, 0, 0)
    assert gpu.uploaded_bytes + gpu.downloaded_bytes < 10 * 2048
    assert all(request.is_ready() for request in requests)


def test_a_reused_prefix_gives_the_same_tokens(tmp_path):
    generator, prompt = cuda_generator(SeededDecoder().save(tmp_path)), prompt_of(140)
    first, second = (ids(generator.start(prompt, max_tokens=4)) for _ in range(2))
    assert first == second
