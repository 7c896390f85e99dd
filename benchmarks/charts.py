"""The manual's two charts: whole programs, and single operations."""

import statistics
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from .libraries import OURS
from .summary import Results, by_group, first_calls, program_peer, program_speedups, title

FASTER, SLOWER, PEER = "#2a6fb0", "#d1492e", "#8a8a8a"
CASE_TICKS = 0.25, 0.5, 1, 2, 4, 8, 16, 32
PROGRAM_TICKS = 0.01, 0.1, 1, 10, 100
SECONDS_TICKS = 0.01, 0.1, 1, 10, 100


def _figure(height: float, widths: list[int]) -> tuple[Any, Any]:
    plt.rcParams |= {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "numbarray"}
    options = {"sharey": True, "squeeze": False, "layout": "constrained", "width_ratios": widths}
    figure, panels = plt.subplots(1, len(widths), figsize=(10, height), **options)
    return figure, panels[0]


def _dots(panel: Any, row: float, spread: float, values: Any, colours: Any) -> None:
    heights = row + np.random.default_rng(0).uniform(-spread, spread, len(values))
    panel.scatter(values, heights, 11, colours, alpha=0.65, linewidths=0)


def _label(panel: Any, row: float, text: str, colour: str = "black") -> None:
    panel.text(1.01, row, text, va="center", color=colour, transform=panel.get_yaxis_transform())


def _speedups(panel: Any, row: int, ratios: list[float], most: float) -> None:
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    colours = [SLOWER if ratio < 1 else FASTER for ratio in ratios]
    _dots(panel, row, 0.28, np.minimum(ratios, most), colours)
    panel.vlines(mean, row - 0.4, row + 0.4, "black", linewidth=2)
    _label(panel, row, f"mean {mean:.1f}x\nmedian {median:.1f}x")


def _log_axis(panel: Any, ticks: tuple[float, ...], labels: list[str], **texts: str) -> None:
    panel.set(xscale="log", **texts)
    panel.set_xticks(ticks, labels)
    panel.minorticks_off()
    panel.spines[["top", "right"]].set_visible(False)


def _speedup_axis(panel: Any, ticks: tuple[float, ...], **texts: str) -> None:
    panel.axvline(1, color="grey", linewidth=0.8, zorder=0)
    _log_axis(panel, ticks, [*(f"{tick}x" for tick in ticks[:-1]), f"{ticks[-1]}x+"], **texts)


def _save(figure: Any, rows: list[str], path: Path) -> None:
    figure.axes[0].set_yticks(range(len(rows)), rows)
    figure.axes[0].invert_yaxis()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_cases(runs: list[Results], path: Path) -> None:
    names = list(dict.fromkeys(name for results in runs for name in by_group(results)))
    figure, panels = _figure(4.8, [1] * len(runs))
    for panel, results in zip(panels, runs, strict=True):
        for name, ratios in by_group(results).items():
            _speedups(panel, names.index(name), ratios, CASE_TICKS[-1])
        peer = "NumPy" if results["device"] == "cpu" else "the faster of PyTorch and CuPy"
        _speedup_axis(panel, CASE_TICKS, title=title(results), xlabel=f"Speed-up over {peer}")
    _save(figure, names, path)


def draw_programs(runs: list[Results], path: Path) -> None:
    figure, (later, first) = _figure(3.8, [3, 2])
    names = []
    for row, results in enumerate(runs):
        peer = program_peer(results)
        _speedups(later, row, program_speedups(results), PROGRAM_TICKS[-1])
        for library, height, colour in (OURS, row - 0.17, FASTER), (peer, row + 0.17, PEER):
            seconds = first_calls(results, library)
            _dots(first, height, 0.1, np.maximum(seconds, SECONDS_TICKS[0]), colour)
            _label(first, height, f"{library} {statistics.median(seconds):.2g} s", colour)
        change = "@na.jit" if results["jit"] else "Import swapped"
        cache = "empty" if results["empty_caches"] else "partly filled"
        names.append(f"{change}, beside {peer}\n{title(results)}\nKernel cache {cache}")
    _speedup_axis(later, PROGRAM_TICKS, title="Later calls", xlabel="Speed-up; red is a loss")
    labels = [f"{tick} s" for tick in SECONDS_TICKS]
    _log_axis(first, SECONDS_TICKS, labels, title="The first call", xlabel="Time, and its median")
    _save(figure, names, path)
