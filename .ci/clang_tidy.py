"""Runs clang-tidy on the project's C++ in parallel, and skips each file that has passed with the same inputs."""

import argparse
import enum
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The compile commands are GCC's, and warnings are its job.
CLANG_TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]


class Outcome(enum.Enum):
    PASSED = "passed"
    UNCHANGED = "unchanged since they passed"
    FAILED = "failed"


@dataclass(frozen=True)
class Unit:
    """A source file, and the command that compiles it without the part that names the output."""

    source: Path
    directory: Path
    arguments: tuple[str, ...]


def output_of(*command: str | Path, directory: Path = ROOT) -> str:
    return subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_units(build: Path) -> list[Unit]:
    """Leaves out generated and third-party sources, and CUDA."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.suffix == ".cc" and source.is_relative_to(ROOT) and not source.is_relative_to(build):
            arguments = shlex.split(entry["command"])
            output_flag = arguments.index("-o")
            del arguments[output_flag : output_flag + 2]
            units.append(Unit(source, Path(entry["directory"]), tuple(arguments)))
    return units


def generate_headers(build: Path) -> None:
    """Builds only the headers that protoc writes, so that linting does not wait for the compiler."""
    targets = [line.rpartition(":")[0] for line in output_of("ninja", "-C", build, "-t", "targets", "all").splitlines()]
    if headers := [target for target in targets if target.endswith(".pb.h")]:
        output_of("ninja", "-C", build, *headers)


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tool_version() -> str:
    # The lines after the first describe the machine.
    return output_of(CLANG_TIDY[0], "--version").splitlines()[0]


def fingerprint(unit: Unit) -> str:
    """Covers all that a verdict depends on, but not where the checkout lies."""
    make_rule = output_of(*unit.arguments, "-M", "-MT", "unit", directory=unit.directory)
    read_files = [unit.directory / name for name in shlex.split(make_rule.replace("\\\n", " "))[1:]]
    configurations = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)]

    parts = [tool_version(), *CLANG_TIDY, *unit.arguments]
    parts += [f"{path} {digest_of(path)}" for path in read_files + configurations if path.exists()]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, build: Path, cache: Path, ignore_cache: bool) -> Outcome:
    try:
        stamp = cache / fingerprint(unit)
    except subprocess.CalledProcessError:
        return Outcome.FAILED  # The preprocessor has said why.
    if stamp.exists() and not ignore_cache:
        return Outcome.UNCHANGED

    result = subprocess.run([*CLANG_TIDY, "-p", str(build), str(unit.source)], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        stamp.unlink(missing_ok=True)
        return Outcome.FAILED
    stamp.touch()
    return Outcome.PASSED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Ninja build folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that records what has passed")
    parser.add_argument("--all", action="store_true", help="check unchanged files too")
    options = parser.parse_args()

    build = options.build.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)
    generate_headers(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = Counter(pool.map(lambda unit: check(unit, build, options.cache, options.all), read_units(build)))

    print("clang-tidy:", ", ".join(f"{outcomes[outcome]} {outcome.value}" for outcome in Outcome))
    return 1 if outcomes[Outcome.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
