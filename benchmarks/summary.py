"""Speed-ups, from what `benchmarks.compare` and `benchmarks.npbench` write with --json."""

import statistics
from typing import Any

Results = dict[str, Any]

GPU_PEERS = "PyTorch", "CuPy"
# The libraries that a speed-up is over: the fastest that ran of the first list that has any.
PEERS = {"cpu": [("NumPy",), ("PyTorch",)], "cuda": [GPU_PEERS]}
FORCED_TIERS = "Forced tiers"  # Kernels for other cards, which this one would never choose.
PER_CALL = "Per-call costs"  # Overhead alone, with targets of its own.
IN_NO_MEAN = FORCED_TIERS, PER_CALL
# This port loops over rows, where the NumPy program does not. Its huge ratio would lift a mean.
UNLIKE_PORTS = {("floyd_warshall", "CuPy")}


def title(results: Results) -> str:
    threads = results["threads"]
    count = f", {threads} thread{'s' * (threads > 1)}" if results["device"] == "cpu" else ""
    return results["hardware"] + count


def program_peer(results: Results) -> str:
    return "NumPy" if results["device"] == "cpu" else "JAX" if results["jit"] else "CuPy"


def program_speedups(results: Results) -> list[float]:
    peer = program_peer(results)
    rows = [
        row["seconds"] for row in results["programs"] if (row["name"], peer) not in UNLIKE_PORTS
    ]
    return [seconds[peer] / seconds["numbarray"] for seconds in rows if peer in seconds]


def first_calls(results: Results, library: str) -> list[float]:
    return [row["first"][library] for row in results["programs"] if library in row["first"]]


def speedup(case: dict[str, Any], device: str) -> float | None:
    seconds = case.get("seconds", {})
    for peers in PEERS[device]:
        if times := [seconds[peer] for peer in peers if peer in seconds]:
            return min(times) / seconds["numbarray"]
    return None


def by_group(results: Results) -> dict[str, list[float]]:
    groups: dict[str, list[float]] = {}
    for case in results["cases"]:
        if (ratio := speedup(case, results["device"])) and case["group"] not in IN_NO_MEAN:
            groups.setdefault(case["group"], []).append(ratio)
    return groups


def summary_rows(results: Results) -> list[tuple[str, ...]]:
    """Each group's name, cases, mean, median, lowest ratio and losses; and then those of all."""
    groups = by_group(results)
    if groups:
        groups["All"] = [ratio for ratios in groups.values() for ratio in ratios]
    return [
        (
            *(name, str(len(ratios)), f"{statistics.geometric_mean(ratios):.2f}x"),
            *(f"{statistics.median(ratios):.2f}x", f"{min(ratios):.2f}x"),
            str(sum(ratio < 1 for ratio in ratios)),
        )
        for name, ratios in groups.items()
    ]


SUMMARY_COLUMNS = {"Group": 22} | dict.fromkeys(
    ["Cases", "Geometric mean", "Median", "Lowest", "Under 1x"], 0
)
