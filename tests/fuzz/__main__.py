"""Runs each fuzz target from our own files, and exits with 1 if any has a finding."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz import seed_files, seed_models, size_sequences

FOLDER = Path("build/fuzz")

# The inputs that each target tries in a short pass, beyond its seeds.
SHORT_RUNS = {"run": 4_000, "model": 4_000, "tensors": 10_000, "text": 5_000}
SEED_FOLDERS = {"run": "models", "model": "models", "tensors": "tensors", "text": "text"}
TARGETS = [*SHORT_RUNS, "sizes"]


def write_seeds(folder):
    shutil.rmtree(folder, ignore_errors=True)
    for name, files in (("tensors", seed_files.tensor_files()), ("text", seed_files.text_files()), ("models", [])):
        (folder / name).mkdir(parents=True)
        for number, contents in enumerate(files):
            (folder / name / str(number)).write_bytes(contents)
    command = [sys.executable, "-m", "pytest", "-p", seed_models.__name__, f"--seed-folder={folder / 'models'}"]
    subprocess.run([*command, "tests/operators", "tests/optimizer"], capture_output=True, check=False)
    assert any((folder / "models").iterdir()), "the tests gave no model"


def fuzz(target, minutes):
    """Returns whether it found nothing. Only a long run keeps what it learns, so that a short one is repeatable."""
    if target == "sizes":
        return size_sequences.check_all(FOLDER / "seeds" / "models", rounds=round(minutes or 1))
    corpus, log = FOLDER / "corpus" / (target if minutes else f"{target}-short"), FOLDER / f"{target}.log"
    if not minutes:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = FOLDER / "seeds" / SEED_FOLDERS[target]
    runs = SHORT_RUNS[target] + len(list(seeds.iterdir()))
    limits = [f"-max_total_time={round(60 * minutes)}"] if minutes else ["-seed=1", f"-runs={runs}"]
    longest = seed_models.LARGEST_MODEL if seeds.name == "models" else 2048
    command = [FOLDER / "bin" / "fuzzer", f"--target={target}", *limits, f"-max_len={longest}", "-timeout=120"]
    command += ["-rss_limit_mb=4096", "-close_fd_mask=3", f"-artifact_prefix={FOLDER}/{target}-", corpus, seeds]
    with log.open("w") as file:
        status = subprocess.run(command, stdout=file, stderr=file, check=False).returncode
    lines = log.read_text(errors="replace").splitlines()
    report = [line for line in lines if not re.match(r"#\d+\t|\tNEW_FUNC|INFO", line)]
    print(f"{target}: {lines[-1]}" if status == 0 else "\n".join([f"{target}: A FINDING", *report[:120]]), flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev test fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{', '.join(TARGETS)}; default: all")
    parser.add_argument("--minutes", type=float, help="for each target; default: a short seeded pass")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="the targets that run at once")
    options = parser.parse_intermixed_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"unknown target {', '.join(sorted(unknown))}")
    write_seeds(FOLDER / "seeds")
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(lambda name: fuzz(name, options.minutes), options.targets or TARGETS))) else 1


if __name__ == "__main__":
    sys.exit(main())
