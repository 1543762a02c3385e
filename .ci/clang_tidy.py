"""Runs clang-tidy on the project's C++ in parallel, and skips each file that has passed with the same inputs.

Nearly all of clang-tidy's time goes to the standard headers, so files with the same flags are checked several at once.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The compile commands are GCC's, and warnings are its job.
CLANG_TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]

BATCH_SIZE = 16

# What a file defines for itself, or a little more: the names on unindented lines that start a definition.
PRIVATE_CODE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINED_NAME = re.compile(
    r"^(?:(?:struct|class|enum class|enum|using) (\w+)|\w[^(={\n]*[ &*](\w+)(?:[({]| =))", re.MULTILINE
)
STANDS_ALONE = re.compile(r"^int main\(|^#define ", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """A source file, and the command that compiles it without the part that names the output."""

    source: Path
    directory: Path
    arguments: tuple[str, ...]

    @property
    def flags(self) -> tuple[str, ...]:
        return self.arguments[1 : self.arguments.index("-c")]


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

    parts = [tool_version(), *CLANG_TIDY, *unit.arguments]
    parts += [f"{path} {digest_of(path)}" for path in [*read_files, ROOT / ".clang-tidy"]]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def private_names(unit: Unit) -> set[str]:
    blocks = PRIVATE_CODE.findall(unit.source.read_text())
    return {kind or other for block in blocks for kind, other in DEFINED_NAME.findall(block)}


def make_batches(units: list[Unit]) -> list[list[Unit]]:
    """Puts files together only if their flags are the same and their private names differ."""
    alone = [[unit] for unit in units if STANDS_ALONE.search(unit.source.read_text())]
    shared: list[tuple[list[Unit], set[str]]] = []
    for unit in units:
        if [unit] in alone:
            continue
        names = private_names(unit)
        for batch, taken in shared:
            if len(batch) < BATCH_SIZE and batch[0].flags == unit.flags and not names & taken:
                batch.append(unit)
                taken.update(names)
                break
        else:
            shared.append(([unit], names))
    return sorted(alone + [batch for batch, _ in shared], key=len, reverse=True)


def run_clang_tidy(batch: list[Unit]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as joined:
        joined.writelines(f'#include "{unit.source}"\n' for unit in batch)
        joined.flush()
        source = joined.name if len(batch) > 1 else str(batch[0].source)
        command = [*CLANG_TIDY, f"--config-file={ROOT / '.clang-tidy'}", source, "--", *batch[0].flags]
        return subprocess.run(command, cwd=batch[0].directory, capture_output=True, text=True)


def check(batch: list[Unit], stamps: dict[Unit, Path]) -> int:
    """Returns how many files are in a batch that failed."""
    result = run_clang_tidy(batch)
    if len(batch) > 1 and "clang-diagnostic-error" in result.stdout:
        # The files clash with each other, or one does not compile.
        middle = len(batch) // 2
        return check(batch[:middle], stamps) + check(batch[middle:], stamps)
    for unit in batch:
        if result.returncode == 0:
            stamps[unit].touch()
        else:
            stamps[unit].unlink(missing_ok=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return len(batch) if result.returncode != 0 else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Ninja build folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that records what has passed")
    parser.add_argument("--all", action="store_true", help="check unchanged files too")
    options = parser.parse_args()

    build = options.build.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)
    generate_headers(build)
    units = read_units(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        stamps = {
            unit: options.cache / digest for unit, digest in zip(units, pool.map(fingerprint, units), strict=True)
        }
        stale = [unit for unit in units if options.all or not stamps[unit].exists()]
        failed = sum(pool.map(lambda batch: check(batch, stamps), make_batches(stale)))

    print(f"clang-tidy: {len(stale) - failed} passed, {len(units) - len(stale)} unchanged, {failed} in failed batches")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
