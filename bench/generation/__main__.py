import argparse
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.behaviour.probes import in_new_process
from bench.generation import engines, forms, shapes, texts
from bench.generation.engines import Load, Pass
from bench.race.machine import DEFAULT_LIMITS_PROGRAM, cpu_name, measure_limits

_CONTEXTS = (512, 2048, 4096)
_CROWD = Load(256, conversations=8)
_TRAINED_SHAPE = "360M"


def _format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.2f}" if cell < 10 else f"{cell:.1f}"


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(_format_cell, cells)), "|", flush=True)


def _print_heading(*titles: str) -> None:
    print()
    _print_row(*titles)
    print("|---" * len(titles) + "|")


def _cache_bytes(folder: Path, tokens: int, element_size: int) -> int:
    decoder = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    return int(
        2 * decoder["num_hidden_layers"] * decoder["num_key_value_heads"] * decoder["head_size"] * tokens * element_size
    )


def _best_of(passes: Iterable[Pass]) -> Pass:
    return Pass._make(map(min, zip(*passes, strict=True)))


def _race(options: argparse.Namespace, shape: str, load: Load) -> dict[str, Pass]:
    folder, threads = shapes.onnx_folder(shape, "int4"), options.threads
    passes = {
        "ours": in_new_process(engines.run_sardonyx, folder, threads, load, None),
        "ours, float16 cache": in_new_process(engines.run_sardonyx, folder, threads, load, "float16"),
    }
    if not options.alone:
        passes["genai"] = in_new_process(engines.run_genai, folder, threads, load)
    if options.drop_in:
        passes["genai on us"] = in_new_process(engines.run_genai_on_sardonyx, folder, threads, load)
    if options.llama:
        passes["llama.cpp"] = engines.run_llama(options.llama, shapes.gguf_file(shape, options.llama), threads, load)
    return passes


def _tabulate_race(options: argparse.Namespace) -> None:
    titles = ["Prompt, tokens/s", "over the peer", "Tokens/s", "over the peer", "of the bandwidth", "Peak MB"]
    _print_heading("Shape", "Conversations", "Context", "Engine", *titles)
    for shape in options.shape or shapes.SHAPES:
        folder = shapes.onnx_folder(shape, "int4")
        weight_bytes = forms.streamed_bytes(folder)
        for load in [*map(Load, options.context or _CONTEXTS), _CROWD]:
            rounds = [_race(options, shape, load) for _ in range(options.rounds)]
            passes = {name: _best_of(each[name] for each in rounds) for name in rounds[0]}
            peers = [each for name, each in passes.items() if name in ("genai", "llama.cpp")] or [passes["ours"]]
            best = _best_of(peers)
            tokens = load.context * load.conversations
            for name, each in passes.items():
                cache = _cache_bytes(folder, tokens, 2 if name in ("ours, float16 cache", "llama.cpp") else 4)
                share = (weight_bytes + cache) / each.step_seconds / options.bandwidth
                prompt = [round(tokens / each.prompt_seconds), best.prompt_seconds / each.prompt_seconds]
                step = [load.conversations / each.step_seconds, best.step_seconds / each.step_seconds, f"{share:.0%}"]
                _print_row(shape, load.conversations, load.context, name, *prompt, *step, round(each.peak_bytes / 1e6))


def _tabulate_forms(options: argparse.Namespace) -> None:
    _print_heading(
        "Form",
        "One row, ms",
        "of the bandwidth",
        "Four rows over one",
        "ONNX Runtime's time over ours: one row",
        "four rows",
    )
    for form in [*shapes.FORMS, *shapes.QUANTIZERS]:
        folder = shapes.onnx_folder(_TRAINED_SHAPE, form)
        ours, theirs = (
            in_new_process(forms.step_seconds, package, folder, options.threads, (1, 4))
            for package in ("sardonyx", "onnxruntime")
        )
        share = forms.streamed_bytes(folder) / ours[0] / options.bandwidth
        _print_row(form, ours[0] * 1e3, f"{share:.0%}", ours[1] / ours[0], theirs[0] / ours[0], theirs[1] / ours[1])


def _tabulate_texts(options: argparse.Namespace) -> None:
    _print_heading("Form", "Perplexity", "ONNX Runtime's")
    for form in ("int4", "mixed", "int8"):
        figures = in_new_process(texts.perplexity, shapes.onnx_folder(_TRAINED_SHAPE, form), options.threads)
        _print_row(form, *(f"{figure:.2f}" for figure in figures))
    _print_heading("Task", "Tokens/s", "with speculation", "Ratio")
    rates = in_new_process(texts.speculation, shapes.onnx_folder(_TRAINED_SHAPE, "mixed"), options.threads)
    for task, (plain, speculating) in rates.items():
        _print_row(task, plain, speculating, speculating / plain)


_TABLES: dict[str, Callable[[argparse.Namespace], None]] = {
    "race": _tabulate_race,
    "forms": _tabulate_forms,
    "texts": _tabulate_texts,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench generation")
    parser.add_argument("--table", action="append", choices=_TABLES, help="default: all")
    parser.add_argument("--shape", action="append", choices=shapes.SHAPES, help="for the race; default: all")
    parser.add_argument("--context", action="append", type=int, help=f"for the race; default: {_CONTEXTS}")
    parser.add_argument(
        "--llama", type=Path, metavar="DIR", help="race llama.cpp too, whose programs are in this folder"
    )
    parser.add_argument("--drop-in", action="store_true", help="race onnxruntime-genai on Sardonyx too")
    parser.add_argument("--alone", action="store_true", help="leave out onnxruntime-genai on ONNX Runtime")
    parser.add_argument("--rounds", type=int, default=2, help="of the race, whose best counts; default: %(default)s")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    limits = measure_limits(DEFAULT_LIMITS_PROGRAM, options.threads)
    options.bandwidth = limits.read_bytes_per_second
    cpu = cpu_name(Path("/proc/cpuinfo").read_text())
    print(f"{cpu}, {options.threads} threads, {limits.instruction_set}, {options.bandwidth / 1e9:.1f} GB/s")
    tables: Iterable[str] = options.table or _TABLES
    for table in tables:
        _TABLES[table](options)


if __name__ == "__main__":
    main()
