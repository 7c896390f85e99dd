"""Write the manual's chart and its page of measurements, from the files in `benchmarks/results`.

Those come from `--json` of `benchmarks.compare` and `benchmarks.npbench`, and are kept so that one
device can be measured alone.
"""

import argparse
import contextlib
import json
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from .libraries import OURS
from .summary import SUMMARY_COLUMNS, Results, by_group, speedup, summary_rows
from .tables import Table, duration

DOCS = Path(__file__).parent.parent / "docs"
RESULTS = Path(__file__).parent / "results"
FASTER, SLOWER = "#2a6fb0", "#d1492e"
TICKS = 0.25, 0.5, 1, 2, 4, 8, 16, 32
INTRODUCTION = """# Measurements

`python -m benchmarks.report` writes this page. [Performance](performance.md) gives the method, and
explains the losses. A name ends with the shape of the first operand. Where NumPy has no such
function, a speed-up on the CPU is over PyTorch."""


def title(results: Results) -> str:
    threads = results["threads"]
    count = f", {threads} thread{'s' * (threads > 1)}" if results["device"] == "cpu" else ""
    return results["hardware"] + count


def draw(runs: list[Results], path: Path) -> None:
    plt.rcParams |= {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "numbarray"}
    names = list(dict.fromkeys(name for results in runs for name in by_group(results)))
    figure, panels = plt.subplots(
        1, len(runs), figsize=(10, 4.4), sharey=True, squeeze=False, layout="constrained"
    )
    jitter = np.random.default_rng(0)
    for panel, results in zip(panels[0], runs, strict=True):
        for name, ratios in by_group(results).items():
            row, mean = names.index(name), statistics.geometric_mean(ratios)
            heights = row + jitter.uniform(-0.28, 0.28, len(ratios))
            colours = [SLOWER if ratio < 1 else FASTER for ratio in ratios]
            shown = np.minimum(ratios, TICKS[-1])
            panel.scatter(shown, heights, 11, colours, alpha=0.65, linewidths=0)
            panel.vlines(mean, row - 0.4, row + 0.4, "black", linewidth=2)
            panel.text(
                1.01, row, f"{mean:.1f}x", va="center", transform=panel.get_yaxis_transform()
            )
        peer = "NumPy" if results["device"] == "cpu" else "the faster of PyTorch and CuPy"
        panel.axvline(1, color="grey", linewidth=0.8, zorder=0)
        panel.set(xscale="log", title=title(results), xlabel=f"Speed-up over {peer}")
        panel.set_xticks(TICKS, [*(f"{tick}x" for tick in TICKS[:-1]), f"{TICKS[-1]}x+"])
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set_yticks(range(len(names)), names)
    panels[0, 0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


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
    is_compiled = results.get("jit", False)
    peer = "NumPy" if results["device"] == "cpu" else "JAX" if is_compiled else "CuPy"
    print(f"\n## NPBench{' under jit' * is_compiled}, {title(results)}")
    more = ["First call", "Replayed"] if is_compiled else []
    table = Table(dict.fromkeys(["Program", "Preset", OURS, peer, "Speed-up", *more], 0))
    for row in results["programs"]:
        ours, theirs = (row["seconds"].get(library) for library in (OURS, peer))
        times = [duration(seconds) if seconds else "" for seconds in (ours, theirs)]
        ratio = theirs / ours if ours and theirs else None
        shown = "" if ratio is None else f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.3f}"
        first = (
            [duration(row["first"][OURS]), "no" if "unreplayed" in row else "yes"] if more else []
        )
        table.print_row(row["name"], row["preset"], *times, shown, *first)


def print_page(runs: list[Results]) -> None:
    print(INTRODUCTION)
    for path in sorted(RESULTS.glob("npbench_*.json")):
        print_npbench(json.loads(path.read_text()))
    for results in runs:
        print_tables(results)


def kept_runs() -> list[Results]:
    paths = RESULTS / "cuda.json", RESULTS / "cpu.json"
    return [json.loads(path.read_text()) for path in paths if path.exists()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.parse_args()
    if not (runs := kept_runs()):
        parser.error(f"there is no cuda.json or cpu.json in {RESULTS}")
    if failed := [case["name"] for run in runs for case in run["cases"] if "error" in case]:
        parser.error(f"these cases failed: {', '.join(failed)}")
    draw(runs, DOCS / "speedups.svg")
    with (DOCS / "measurements.md").open("w") as page, contextlib.redirect_stdout(page):
        print_page(runs)


if __name__ == "__main__":
    main()
