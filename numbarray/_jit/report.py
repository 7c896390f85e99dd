"""The text of a compiled function's `explain`."""

from collections import Counter

from .._core.fusion_report import counted, title_of
from .._planning.call import Call
from .._runtime.backend import StreamBackend
from .._runtime.sizes import format_bytes
from .replay import Replay

MOST_ROWS = 40


def _describe(call: Call, operation: str) -> tuple[str, str]:
    """What a call computes, and over what."""
    if call.summary:
        return ", ".join(call.summary.operations), title_of(call.summary)
    return call.formula.name if call.formula else operation, f"result of shape {call.layout.shape}"


def lines_of(replay: Replay) -> list[str]:
    executable, device = replay.executable(), replay.device
    how = "from Python"
    if executable and device:
        how = "as one CUDA graph" if isinstance(device._backend, StreamBackend) else "natively"
    lines = [f"{counted(replay.kernels, 'kernel')}, replayed {how}"]

    # A loop's launches are counted together, even if their shapes differ.
    counts, shapes = Counter[tuple[str, str]](), dict[tuple[str, str], dict[str, None]]()
    for call, count in Counter(call for call, _ in replay.launches).items():
        operation, place = replay.sites[call]
        operations, shape = _describe(call, operation)
        counts[operations, place] += count * call.launches
        shapes.setdefault((operations, place), {})[shape] = None
    for (operations, place), count in list(counts.items())[:MOST_ROWS]:
        shape, *others = shapes[operations, place]
        more = f", and {counted(len(others), 'other shape')}" if others else ""
        lines += [f"{count:6} x {operations}", f"{'':9}{shape}{more}{place}"]
    if len(counts) > MOST_ROWS:
        lines.append(f"{'':9}and {counted(len(counts) - MOST_ROWS, 'other kind')}")
    if replay.dropped:
        lines.append(f"Dropped as unused: {counted(replay.dropped, 'operation')}")

    results = sum(block.nbytes for block in replay.blocks if block.is_new)
    memory = [f"{format_bytes(results)} of results"]
    if executable:
        memory.append(f"{format_bytes(executable.arena_bytes)} more for temporaries")
    memory.append(f"about {format_bytes(replay.nbytes)} for the trace itself")
    return [*lines, f"Memory: {', '.join(memory)}"]
