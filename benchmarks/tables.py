"""Markdown tables, printed a row at a time."""

from .case import Target
from .measuring import KernelDelay, Measurement

VERDICTS = {True: "yes", False: "**no**", None: "-"}


class Table:
    """Columns have a title and a width, so that the rows line up in a terminal too."""

    def __init__(self, columns: dict[str, int]) -> None:
        self._widths = [max(len(title), width) for title, width in columns.items()]
        print()
        self.print_row(*columns)
        self.print_row(*("-" * width for width in self._widths))

    def print_row(self, *cells: str) -> None:
        filled = [*cells, *[""] * (len(self._widths) - len(cells))]
        padded = (cell.ljust(width) for cell, width in zip(filled, self._widths, strict=True))
        print("|", " | ".join(padded), "|", flush=True)


class SpeedTable(Table):
    def __init__(self, libraries: list[str], with_bandwidth: bool) -> None:
        self._libraries, self._with_bandwidth = libraries, with_bandwidth
        columns = {"Case": 36, **dict.fromkeys(libraries, 8), "Speed-up": 0}
        if with_bandwidth:
            columns["Of a copy"] = 0
        super().__init__(columns | {"Target": 27 if with_bandwidth else 12, "Met": 6})

    def add(self, row: Measurement) -> None:
        times = [duration(row.seconds[n]) if n in row.seconds else "-" for n in self._libraries]
        cells = [row.name, *times]
        cells.append("-" if row.speedup is None else f"{row.speedup:.2f}x")
        if self._with_bandwidth:
            cells.append("-" if row.bandwidth is None else f"{row.bandwidth:.1%}")
        self.print_row(*cells, describe(row.target), VERDICTS[row.met])


class DelayTable(Table):
    def __init__(self) -> None:
        super().__init__({"First call": 42, "Time": 8, "Target": 8, "Met": 6})

    def add(self, row: KernelDelay) -> None:
        target = "-" if row.target_seconds is None else duration(row.target_seconds)
        self.print_row(row.name, duration(row.seconds), target, VERDICTS[row.met])


def describe(target: Target | None) -> str:
    if target is None:
        return "-"
    text = f"{target.speedup:.3g}x {' and '.join(target.peers)}"
    return f"{text}, {target.bandwidth:.0%}" if target.bandwidth else text


def duration(seconds: float) -> str:
    for unit, scale in [("us", 1e6), ("ms", 1e3)]:
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"
