"""Checks that each folder includes only what the architecture allows it, and that the root holds nothing stray."""

import posixpath
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

FOUNDATIONS = ("include/", "core/", "allocators/")
CLIENT_HEADERS = (
    "include/",
    "core/platform/",
    "core/tensor/float_format.h",
    "core/tensor/sequences.h",
    "runtime/custom_libraries/foreign_library.h",
    "runtime/placement/nvidia_packages.h",
    "runtime/profiling/diagnostics.h",
    "runtime/profiling/file_report.h",
    "runtime/session/option_names.h",
    "runtime/session/tensor_transfer.h",
)

# What each folder may include besides its own files. Tests and benchmarks may include anything.
ALLOWED = {
    "include": (),
    "core": ("include/",),
    "allocators": ("include/", "core/"),
    "kernels": FOUNDATIONS,
    "graph": (*FOUNDATIONS, "kernels/common/"),
    "optimizer": (*FOUNDATIONS, "kernels/common/", "graph/"),
    "providers": (*FOUNDATIONS, "kernels/", "graph/", "optimizer/"),
    "runtime": (*FOUNDATIONS, "kernels/", "graph/", "optimizer/", "providers/"),
    "generation": (*FOUNDATIONS, "kernels/", "graph/", "optimizer/", "providers/", "runtime/"),
    "quantization": (*FOUNDATIONS, "kernels/", "graph/", "optimizer/", "providers/", "runtime/", "generation/"),
    "serving": (*FOUNDATIONS, "kernels/", "graph/", "optimizer/", "providers/", "runtime/"),
    "bindings": CLIENT_HEADERS,
    "tools": (*CLIENT_HEADERS, "bindings/ort_api/slot_names.h"),
    "examples": ("include/",),
}
CODE_FOLDERS = {*ALLOWED, "bench", "tests"}
ROOT_ENTRIES = {
    *CODE_FOLDERS,
    "cmake",
    "docs",
    "CHANGELOG.md",
    "CMakeLists.txt",
    "CMakePresets.json",
    "dev",
    "pyproject.toml",
    "README.md",
}
BACK_END_FOLDERS = ("kernels", "providers")
PROTOBUF_FOLDERS = ("graph/onnx/", "quantization/")

INCLUDE_LINE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


@dataclass(frozen=True)
class Include:
    source: str
    line: int
    header: str  # From the root, if it is one of ours.


def top_folder(path: str) -> str:
    return path.partition("/")[0]


def list_files() -> list[str]:
    """The files that are committed or could be."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [path for path in listing.split("\0") if (ROOT / path).is_file()]


def resolve(source: str, written: str) -> str:
    for base in (posixpath.dirname(source), "include"):
        path = posixpath.normpath(posixpath.join(base, written))
        if (ROOT / path).is_file():
            return path
    return written


def read_includes(source: str) -> Iterator[Include]:
    for number, line in enumerate((ROOT / source).read_text().splitlines(), start=1):
        if match := INCLUDE_LINE.match(line):
            yield Include(source, number, resolve(source, match[1]))


def find_protobuf_headers(includes: list[Include]) -> set[str]:
    """Protobuf's own headers, generated ones, and those of the reader and writer that bring either in."""
    found = {each.header for each in includes if re.search(r"^google/protobuf/|\.pb\.h$", each.header)}
    inner_includes = [each for each in includes if each.source.startswith(PROTOBUF_FOLDERS)]
    while more := {each.source for each in inner_includes if each.header in found} - found:
        found |= more
    return found


def back_end(path: str) -> str | None:
    """The name of the provider whose bindings or kernels a file is among, or `common` for what they share."""
    match = re.match(r"(?:providers|kernels)/(\w+)/", path)
    return match[1] if match else None


def broken_rule(include: Include, protobuf_headers: set[str]) -> str | None:
    folder = top_folder(include.source)
    if include.header in protobuf_headers and not include.source.startswith(PROTOBUF_FOLDERS):
        return f"only {' and '.join(PROTOBUF_FOLDERS)} may use protobuf"
    if folder in BACK_END_FOLDERS and back_end(include.header) not in (None, "common", back_end(include.source)):
        return "a back end's bindings and kernels are its own, and what several need belongs in kernels/common/"
    if top_folder(include.header) in CODE_FOLDERS and "/" in include.header:
        allowed = (*ALLOWED[folder], f"{folder}/")
        return None if include.header.startswith(allowed) else f"{folder}/ may include only {', '.join(allowed)}"
    is_standard_header = re.fullmatch(r"\w+|std\w+\.h", include.header)
    if folder == "include" and not is_standard_header:
        return "the installed headers may need only the C++ standard library"
    return None


def find_problems(files: list[str]) -> Iterator[str]:
    for entry in sorted({top_folder(path) for path in files} - ROOT_ENTRIES):
        if not entry.startswith("."):
            yield f"{entry}: does not belong in the root"

    sources = [path for path in files if top_folder(path) in ALLOWED and path.endswith((".h", ".cc", ".cuh", ".cu"))]
    includes = [include for source in sources for include in read_includes(source)]
    protobuf_headers = find_protobuf_headers(includes)
    for include in includes:
        if rule := broken_rule(include, protobuf_headers):
            yield f"{include.source}:{include.line}: includes {include.header}, but {rule}"


def main() -> int:
    problems = list(find_problems(list_files()))
    print("\n".join(problems) or "folder order: no problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
