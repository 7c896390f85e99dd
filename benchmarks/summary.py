"""Speed-ups by group, from what `benchmarks.compare` writes with --json."""

import statistics
from typing import Any

Results = dict[str, Any]

GPU_PEERS = "PyTorch", "CuPy"
# The libraries that a speed-up is over: the fastest that ran of the first list that has any.
PEERS = {"cpu": [("NumPy",), ("PyTorch",)], "cuda": [GPU_PEERS]}
FORCED_TIERS = "Forced tiers"  # Kernels for other cards, which this one would never choose.
PER_CALL = "Per-call costs"  # Overhead alone, with targets of its own.
IN_NO_MEAN = FORCED_TIERS, PER_CALL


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
    """Each group's name, cases, geometric mean, lowest ratio and losses; and then those of all."""
    groups = by_group(results)
    if groups:
        groups["All"] = [ratio for ratios in groups.values() for ratio in ratios]
    return [
        (
            *(name, str(len(ratios)), f"{statistics.geometric_mean(ratios):.2f}x"),
            *(f"{min(ratios):.2f}x", str(sum(ratio < 1 for ratio in ratios))),
        )
        for name, ratios in groups.items()
    ]


SUMMARY_COLUMNS = {"Group": 22, "Cases": 0, "Geometric mean": 0, "Lowest": 0, "Under 1x": 0}
