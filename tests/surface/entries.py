"""Lists what programs can use of this build, and which of that the user's manual shows.

Run as a module, it adds what is newly shown to the record.
"""

import enum
import functools
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import sardonyx
from tests.surface.json_fields import json_fields

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"
RECORDS = Path(__file__).parent
HEADERS = ROOT / "include" / "sardonyx"
PAGES_FOR_DEVELOPERS = {"architecture", "benchmarks", "development", "extending", "glossary", "performance"}


def _printed(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _without_comments(header):
    return re.sub(r"//.*|/\*(?s:.*?)\*/", "", header.read_text())


def _enumerations(code):
    return re.findall(r"enum (?:class )?(\w*)[^{;]*\{([^}]*)}", code)


def _members(code, indent):
    """Of the classes that stand at this indentation. The headers are formatted, so each member starts a line."""
    classes = rf"^{indent}(?:struct|class) (?:SARDONYX_API )?(\w+)[^{{;]*\{{((?s:.*?))^{indent}}};"
    member = rf"^{indent}    (?!friend|using|struct|enum| )[^=(\n]*?[\w>&*] (\w+)(?:\(|;| =)"
    for name, body in re.findall(classes, code, re.MULTILINE):
        yield from (f"{name}::{each}" for each in re.findall(member, body.partition("private:")[0], re.MULTILINE))


def cpp_names():
    """Functions, enumerators and fields. Not signatures, numbers or layouts: a program is compiled again."""
    listing = _printed("nm", "--dynamic", "--defined-only", "--demangle", BUILD / "lib" / "libsardonyx.so")
    entries = set(re.findall(r"^\w+ T sardonyx::([\w:]+)[(\[].*@@SARDONYX_0$", listing, re.MULTILINE))
    for header in set(HEADERS.glob("*.h")) - {HEADERS / "custom_op.h"}:
        code = _without_comments(header)
        for name, body in _enumerations(code):
            entries.update(f"{name}::{member}" for member in re.findall(r"\bk\w+", body))
        entries.update(_members(code, ""), _members(code, "    "))
    return entries


def c_interface():
    """The numbers and the positions of fields in `custom_op.h`, which are compiled into libraries of operators."""
    code = _without_comments(HEADERS / "custom_op.h")
    entries = {
        f"{name}[{position}]: {' '.join(field.split())}"
        for name, body in re.findall(r"struct (\w+) \{([^}]*)}", code)
        for position, field in enumerate(body.split(";")[:-1])
    }
    for _, body in _enumerations(code):
        number = -1
        for member, given in re.findall(r"(\w+)(?: = (-?\w+))?", body):
            number = int(given, 0) if given else number + 1
            entries.add(f"{member} = {number}")
    return entries


def _callable_entries(name, function):
    """One for each parameter, so that adding a parameter at the end removes no entry."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD) else position
        yield f"{name}({place}: {parameter.name})"


def _python_entries(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _callable_entries(name, thing)
    elif isinstance(thing, enum.EnumMeta):
        yield from (f"{name}.{member} = {each.value}" for member, each in thing.__members__.items())
    elif inspect.isclass(thing):
        if issubclass(thing, Exception):
            yield from (f"{name} is caught as {base.__name__}" for base in thing.__mro__[1:-3])
        for owner in (base for base in thing.__mro__ if base.__module__.startswith("sardonyx")):
            for member in [*vars(owner), *vars(owner).get("__annotations__", {})]:
                if member == "__init__" or not member.startswith("_"):
                    found = inspect.getattr_static(owner, member, None)
                    yield from _python_entries(f"{name}.{member}", getattr(found, "__func__", found))


def _import_public(name):
    """Only signatures are read, so Ray need not be installed."""
    if name != "sardonyx.ray":
        return importlib.import_module(name)
    with mock.patch.dict(sys.modules, {each: mock.MagicMock() for each in ("ray", "pyarrow", "pyarrow.compute")}):
        return importlib.import_module(name)


def python_names():
    entries = set()
    modules = [each.name for each in pkgutil.iter_modules(sardonyx.__path__, "sardonyx.") if "._" not in each.name]
    for module in map(_import_public, ["sardonyx", *modules]):
        for name in module.__all__:
            entries.update(_python_entries(f"{module.__name__}.{name}", getattr(module, name)))
    return entries


def flags():
    onnx_run, entries = BUILD / "bin" / "onnx_run", set()
    verbs = re.findall(r"^  ([a-z]+)  +[A-Z]", _printed(onnx_run, "--help"), re.MULTILINE)
    for verb in ["", *verbs]:
        for names in re.findall(r"^  (-[-\w,]+)", _printed(onnx_run, *verb.split(), "--help"), re.MULTILINE):
            entries.update(" ".join(["onnx_run", *verb.split(), name]) for name in names.split(","))
    return entries


LISTERS = (cpp_names, c_interface, python_names, flags, json_fields)


@functools.cache
def _words_in_the_manual():
    """Those that are set as code."""
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.stem not in PAGES_FOR_DEVELOPERS)]
    code = re.findall(r"```(?s:.*?)```|`[^`]+`", "".join(page.read_text() for page in pages))
    return {word for pattern in (r"\w+", r"(?<![\w-])--?\w[\w-]*") for word in re.findall(pattern, " ".join(code))}


def _names_in(entry):
    """What a reader must have seen to use it: a flag and its verb, or a member and its parameter."""
    plain = re.sub(r"\(\w+:| = .*| is caught as .*|\.__init__|self\)|cls\)", " ", entry)
    return re.findall(r"--?\w[\w-]*|\w+", re.split(r"\.|::", plain)[-1])


def shown(lister):
    """The C interface is promised whole. Of the rest, what the manual names."""
    if lister is c_interface:
        return lister()
    return {entry for entry in lister() if _words_in_the_manual().issuperset(_names_in(entry))}


def record_of(lister):
    return RECORDS / f"{lister.__name__}.txt"


def recorded(lister):
    return set(record_of(lister).read_text().splitlines())


if __name__ == "__main__":
    for each in LISTERS:
        record_of(each).write_text("".join(f"{entry}\n" for entry in sorted(recorded(each) | shown(each))))
