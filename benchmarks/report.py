"""Write the manual's charts and its page of measurements, from the files in `benchmarks/results`.

Those come from `--json` of `benchmarks.compare` and `benchmarks.npbench`, and are kept so that one
device can be measured alone.
"""

import argparse
import contextlib
import json
from pathlib import Path

from . import charts
from .libraries import OURS
from .summary import SUMMARY_COLUMNS, Results, program_peer, speedup, summary_rows, title
from .tables import Table, duration

DOCS = Path(__file__).parent.parent / "docs"
RESULTS = Path(__file__).parent / "results"
INTRODUCTION = """# Measurements

`python -m benchmarks.report` writes this page. [Performance](performance.md) gives the method, and
explains the losses. A name ends with the shape of the first operand. Where NumPy has no such
function, a speed-up on the CPU is over PyTorch."""


def print_tables(results: Results) -> None:
    cases, device = results["cases"], results["device"]
    libraries = [name for name in results["versions"] if any(name in x["seconds"] for x in cases)]
    versions = ", ".join(f"{name} {results['versions'][name]}" for name in libraries[1:3])
    print(f"\n## {title(results)}\n\nBeside {versions}.")
    if rate := results["copy_bytes_per_second"]:
        print(f"A device copy reads and writes {rate / 1e9:.0f} GB/s in all.")
    summary = Table(dict.fromkeys(SUMMARY_COLUMNS, 0))
    for row in summary_rows(results):
        summary.print_row(*row)
    for group in dict.fromkeys(case["group"] for case in cases):
        members = [case for case in cases if case["group"] == group]
        timed = [name for name in libraries if any(name in x["seconds"] for x in members)]
        with_bandwidth = any(case["bandwidth"] for case in members)
        print(f"\n### {group}")
        table = Table(
            dict.fromkeys(["Case", *timed, "Speed-up", *["Of a copy"] * with_bandwidth], 0)
        )
        for case in members:
            times = [duration(case["seconds"][x]) if x in case["seconds"] else "" for x in timed]
            ratio, share = speedup(case, device), case["bandwidth"]
            shares = [f"{share:.0%}"] if share else []
            table.print_row(case["name"], *times, f"{ratio:.2f}" if ratio else "", *shares)


def print_npbench(results: Results) -> None:
    is_compiled, peer = results["jit"], program_peer(results)
    print(f"\n## NPBench{' under jit' * is_compiled}, {title(results)}")
    more = ["First call", *["Replayed"] * is_compiled]
    table = Table(dict.fromkeys(["Program", "Preset", OURS, peer, "Speed-up", *more], 0))
    for row in results["programs"]:
        ours, theirs = (row["seconds"].get(library) for library in (OURS, peer))
        times = [duration(seconds) if seconds else "" for seconds in (ours, theirs)]
        ratio = theirs / ours if ours and theirs else None
        shown = "" if ratio is None else f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.3f}"
        replayed = ["no" if "unreplayed" in row else "yes"] * is_compiled
        first = duration(row["first"][OURS])
        table.print_row(row["name"], row["preset"], *times, shown, first, *replayed)


def kept(*names: str) -> list[Results]:
    return [json.loads((RESULTS / f"{name}.json").read_text()) for name in names]


def write(folder: Path) -> None:
    runs = kept("cuda", "cpu")
    programs = kept("npbench_cpu", "npbench_jit_cpu", "npbench_cuda", "npbench_jit_cuda")
    if failed := [case["name"] for run in runs for case in run["cases"] if "error" in case]:
        raise ValueError(f"these cases failed: {', '.join(failed)}")
    charts.draw_cases(runs, folder / "speedups.svg")
    charts.draw_programs(programs, folder / "npbench.svg")
    with (folder / "measurements.md").open("w") as page, contextlib.redirect_stdout(page):
        print(INTRODUCTION)
        for results in programs:
            print_npbench(results)
        for results in runs:
            print_tables(results)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.parse_args()
    try:
        write(DOCS)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
