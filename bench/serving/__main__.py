"""Prints what the server adds to a lone request, its throughput on a reranker, and how it bears overload."""

import argparse
import asyncio
import collections
import contextlib
import os
import random
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import uvloop
from numpy.typing import NDArray

import sardonyx
from bench.models.cache import fetch
from bench.models.catalogue import RECIPES
from bench.models.inputs import Feeds
from bench.serving.load import connect, encode_request
from bench.serving.process import ServerProcess

_CLIENTS = 16
_ROUNDS, _SECONDS_IN_A_ROUND = 3, 3

# The pairs in a request, and the range of their tokens.
_WORKLOADS = ((1, 8, 32), (1, 16, 256), (8, 16, 256))


class _Question(NamedTuple):
    request: bytes
    answer: NDArray[np.float32]

    def check(self, answer: NDArray[np.float32]) -> None:
        if answer.shape != self.answer.shape or not np.abs(answer - self.answer).max() < 1e-3:
            raise AssertionError(f"the server answered {answer}, and ONNX Runtime {self.answer}")


def _pairs(generator: np.random.Generator, rows: int, shortest: int, longest: int) -> Feeds:
    """Lengths are even on a logarithmic scale, and are padded to the longest, as a tokenizer does."""
    lengths = np.exp(generator.uniform(np.log(shortest), np.log(longest), (rows, 1))).round()
    mask = (np.arange(lengths.max()) < lengths).astype(np.int64)
    ids = generator.integers(1000, 30000, mask.shape) * mask
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * mask}


def _questions(model: Path, rows: int, shortest: int, longest: int) -> list[_Question]:
    oracle, generator = onnxruntime.InferenceSession(model), np.random.default_rng(0)
    feeds = (_pairs(generator, rows, shortest, longest) for _ in range(200 // rows))
    return [_Question(encode_request(model.stem, each), oracle.run(None, each)[0].ravel()) for each in feeds]


async def _overhead(model: Path, feeds: Feeds) -> None:
    session, request = sardonyx.InferenceSession(model), encode_request(model.stem, feeds)
    direct, served = [], []
    with ServerProcess.of_onnx_run(model) as server:
        async with connect(server.port) as connection:
            for _ in range(10):
                for _ in range(100):
                    start = time.perf_counter()
                    session.run(None, feeds)
                    direct.append(1000 * (time.perf_counter() - start))
                for _ in range(100):
                    start = time.perf_counter()
                    assert (await connection.ask(request))[0] == 200
                    served.append(1000 * (time.perf_counter() - start))
    alone, whole = statistics.median(direct), statistics.median(served)
    print(f"| {model.stem} | {alone:.2f} | {whole:.2f} | {whole - alone:.2f} |", flush=True)


async def _requests_per_second(port: int, questions: list[_Question]) -> float:
    start, asked = time.perf_counter(), 0

    async def client() -> None:
        nonlocal asked
        async with connect(port) as connection:
            # Every server gets whole passes over the same requests.
            while asked % len(questions) or time.perf_counter() < start + _SECONDS_IN_A_ROUND:
                question, asked = questions[asked % len(questions)], asked + 1
                question.check((await connection.ask(question.request))[1])

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    return asked / (time.perf_counter() - start)


async def _throughput(model: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    print(
        f"\n| Pairs | Tokens | Sardonyx, requests/s | ONNX Runtime, 1 x {cores} threads | {cores} x 1 thread | Ratio |"
    )
    with (
        ServerProcess.of_onnx_run(model) as ours,
        ServerProcess("-m", "bench.serving.peer", model, 1, cores) as wide,
        ServerProcess("-m", "bench.serving.peer", model, cores, 1) as narrow,
    ):
        for rows, shortest, longest in _WORKLOADS:
            questions = _questions(model, rows, shortest, longest)
            rounds = [
                [await _requests_per_second(server.port, questions) for server in (ours, wide, narrow)]
                for _ in range(_ROUNDS)
            ]
            rates = np.median(rounds, axis=0)
            cells = " | ".join(f"{rate:.1f}" for rate in rates)
            print(f"| {rows} | {shortest} to {longest} | {cells} | {rates[0] / rates[1:].max():.2f} |", flush=True)


async def _overload(model: Path, minutes: float) -> None:
    """Over twice the clients that the queue holds. Some leave early, and some send a token that does not exist."""
    questions = [question for workload in _WORKLOADS for question in _questions(model, *workload)]
    wrong = encode_request(
        model.stem, {**_pairs(np.random.default_rng(0), 1, 2, 2), "input_ids": np.full((1, 2), 10**6)}
    )
    counts: collections.Counter[object] = collections.Counter()

    async def visit(port: int, chance: random.Random) -> None:
        question, is_wrong = chance.choice(questions), chance.random() < 0.02
        async with connect(port) as connection:
            asking = connection.ask(wrong if is_wrong else question.request)
            status, answer = await asyncio.wait_for(asking, 0.2 if chance.random() < 0.1 else None)
        assert status in (429, 400 if is_wrong else 200), status
        counts[status] += 1
        if status == 200:
            question.check(answer)

    async def client(port: int, chance: random.Random) -> None:
        while True:
            try:
                await visit(port, chance)
            except asyncio.TimeoutError:
                counts["left"] += 1
            await asyncio.sleep(chance.uniform(0, 0.5))

    print("\n| Minute | Resident MiB | Right answers | 400 | 429 | Left early |")
    with ServerProcess.of_onnx_run(model) as server:
        clients = asyncio.gather(*(client(server.port, random.Random(seed)) for seed in range(300)))
        for step in range(1, 11):
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(asyncio.shield(clients), 6 * minutes)
            resident = server.metric("process_resident_memory_bytes") / 2**20
            cells = " | ".join(str(counts[kind]) for kind in (200, 400, 429, "left"))
            print(f"| {step * minutes / 10:g} | {resident:.0f} | {cells} |", flush=True)
        clients.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await clients


async def _measure(part: str | None, minutes: float) -> None:
    reranker = fetch(RECIPES["minilm_reranker"])
    if part in (None, "overhead"):
        print("| Model | In the process, ms | Over HTTP, ms | Added |")
        shapes = Path(__file__).parents[2] / "examples" / "shapes"
        await _overhead(shapes / "shapes.onnx", {"image": np.load(shapes / "triangle.npy")})
        await _overhead(reranker, _pairs(np.random.default_rng(0), 1, 64, 64))
    if part in (None, "throughput"):
        await _throughput(reranker)
    if part in (None, "overload"):
        await _overload(reranker, minutes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench serving", description=__doc__)
    parser.add_argument("part", nargs="?", choices=["overhead", "throughput", "overload"], help="default: all")
    parser.add_argument("--minutes", type=float, default=10, help="of overload (default: 10)")
    arguments = parser.parse_args()
    uvloop.run(_measure(arguments.part, arguments.minutes))


if __name__ == "__main__":
    main()
