"""Races Sardonyx against its peers: `python -m bench --help`."""

import dataclasses
import sys
from pathlib import Path

from bench.models import cache
from bench.models.recipe import Export, Quantization, Scheme
from bench.models.reference import quantized_tolerance, realistic_feeds
from bench.race import chart, heats, json_report, table
from bench.race.cases import Case
from bench.race.command_line import Options, parse_options
from bench.race.job import Job
from bench.race.machine import Machine, cpu_name, measure_limits
from bench.race.standings import Standing, make_standing
from bench.race.workload import run_reference


def main() -> int:
    """Returns 1 if the subject failed on any case. Being slower is not a failure."""
    options = parse_options()
    for case in options.cases:
        if not cache.cached_path(case.recipe).exists():
            print(f"Exporting {case.recipe.name}", file=sys.stderr)
            cache.fetch(case.recipe)

    machine = _inspect_machine(options)
    print(table.format_machine(machine), end="\n\n", flush=True)

    standings = []
    for case in options.cases:
        standings.append(_race(case, options, machine))
        print(table.format_standing(standings[-1]), end="\n\n", flush=True)
        if options.json_path:  # After every case, so that an interrupted race keeps what it has.
            options.json_path.write_text(json_report.format_json(machine, standings))

    if options.chart_path:
        options.chart_path.write_text(chart.format_chart(machine, standings))
    if len(options.engines) > 1:
        print(table.format_summary(standings))
    return int(any(standing.subject in standing.failures for standing in standings))


def _inspect_machine(options: Options) -> Machine:
    limits = None
    if options.limits_program.is_file():
        limits = measure_limits(options.limits_program.resolve(), options.threads)
    else:
        print(f"{options.limits_program} is not built, so the machine's limits are left out", file=sys.stderr)
    return Machine(cpu_name(Path("/proc/cpuinfo").read_text()), options.threads, limits)


def _race(case: Case, options: Options, machine: Machine) -> Standing:
    feeds = realistic_feeds(case.recipe, case.size)
    network = case.recipe.source if isinstance(case.recipe.source, Export) else None
    job = Job(cache.cached_path(case.recipe), feeds, options.threads, options.callers, network, options.device)
    expected, workload = run_reference(job.model, job.feeds)  # This also brings the file into the page cache.
    tolerance = None
    if isinstance(source := case.recipe.source, Quantization):
        expected, original = run_reference(cache.fetch(source.original), job.feeds)
        tolerance = quantized_tolerance(job.model, job.feeds, expected)
        # The arithmetic is the original's. The weights are the file without its tables, which int4 leaves as they are.
        tables = cache.cached_path(source.original).stat().st_size - original.weight_bytes
        kept_tables = tables if source.scheme is Scheme.INT4 else tables // 4
        workload = dataclasses.replace(original, weight_bytes=job.model.stat().st_size - kept_tables, is_integer=True)
    cache_bytes = sum(array.nbytes for name, array in job.feeds.items() if name.startswith("past_key_values"))
    workload = dataclasses.replace(workload, weight_bytes=workload.weight_bytes + cache_bytes)
    entries = heats.race(options.engines, job, expected, options.seconds, tolerance)
    floor = machine.limits.floor(workload) if machine.limits else None
    return make_standing(case, workload, floor, entries)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
