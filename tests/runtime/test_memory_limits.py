"""Limits, running out of memory, and the pool's figures."""

import os
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import numbarray as na
from numbarray._runtime.sizes import parse_limit

MIB = 2**20


@pytest.fixture
def limited(memory):
    """The memory controls, with room for 100 MiB more."""
    memory.empty_cache()
    memory.set_memory_limit(memory.memory_allocated() + 100 * MIB)
    yield memory
    memory.set_memory_limit(None)


def mebibytes(count):
    return na.empty(count * MIB, na.uint8)


def test_both_devices_have_the_same_names():
    def public(module):
        return {name for name in vars(module) if not name.startswith("_")}

    assert public(na.cuda) - public(na.cpu) == {
        "Stream",
        "Event",
        "module_from_file",
        "module_from_source",
    }
    assert public(na.cpu) <= public(na.cuda)


def test_a_cycle_is_collected_before_giving_up(limited):
    cycle = [mebibytes(60)]
    cycle.append(cycle)
    del cycle
    retries = limited.memory_stats()["retries"]
    assert mebibytes(60).nbytes == 60 * MIB
    assert limited.memory_stats()["retries"] == retries + 2


def test_the_cache_is_released_before_giving_up(limited):
    mebibytes(60)
    assert mebibytes(90).nbytes == 90 * MIB
    assert limited.memory_reserved() <= limited.memory_stats()["limit"]


def test_running_out_explains_itself_and_harms_nothing(limited, device):
    kept = na.full(15 * MIB, 3, na.float32)
    before = limited.memory_stats()
    with pytest.raises(MemoryError) as caught:
        kept + 1
    assert caught.type is na.OutOfMemoryError
    for part in ("allocate 60.00 MiB", device, "limit is", "allocated", "cached", "free", "Try to"):
        assert part in str(caught.value)
    after = limited.memory_stats()
    assert (after["allocated"], after["failures"]) == (before["allocated"], before["failures"] + 1)
    assert (kept[: 5 * MIB] + 1).min().item() == 4
    assert kept.max().item() == 3


def test_a_lowered_limit_keeps_arrays_and_caches_nothing_above_it(limited):
    floor = limited.memory_allocated()
    first, second = na.ones(40 * MIB, na.uint8), mebibytes(40)
    limited.set_memory_limit(floor + 10 * MIB)
    del second
    assert limited.memory_reserved() == floor + 40 * MIB
    with pytest.raises(na.OutOfMemoryError, match="set_memory_limit"):
        mebibytes(40)
    assert na.asnumpy(first).all()


def test_a_list_counts_against_the_limit(limited):
    before = limited.memory_allocated()
    x = na.asarray([1.0] * 1024)
    assert limited.memory_allocated() - before == x.nbytes


@pytest.mark.parametrize("fraction", [0, 1, 0.3, np.float32(0.5), Fraction(1, 4), Decimal("0.5")])
def test_fraction_and_bytes_are_one_limit(limited, fraction):
    total = limited.memory_stats()["total"]
    limited.set_per_process_memory_fraction(fraction)
    assert limited.get_per_process_memory_fraction() == float(fraction)
    assert limited.memory_stats()["limit"] == int(total * float(fraction))
    limited.set_memory_limit(np.int64(total // 2), 0)
    assert limited.get_per_process_memory_fraction(0) == pytest.approx(0.5)
    limited.set_memory_limit(None)
    assert limited.get_per_process_memory_fraction() == 1.0


@pytest.mark.parametrize("bad", [-0.1, 1.01, float("nan"), Decimal("nan"), np.inf, "0.5", None, 1j])
def test_a_bad_fraction_changes_nothing(limited, bad):
    before = limited.get_per_process_memory_fraction()
    with pytest.raises(ValueError, match="from 0 to 1"):
        limited.set_per_process_memory_fraction(bad)
    assert limited.get_per_process_memory_fraction() == before


@pytest.mark.parametrize(
    ("bad", "error"), [(-1, ValueError), (0.5, TypeError), ("lots", TypeError)]
)
def test_a_bad_limit_is_refused(limited, bad, error):
    with pytest.raises(error, match=str(bad)):
        limited.set_memory_limit(bad)


@pytest.mark.parametrize(
    ("text", "nbytes"),
    [
        *[("50%", 500), ("12.5 %", 125), ("8GiB", 8 * 2**30), ("8 gb", 8 * 10**9), ("4096", 4096)],
        *[
            ("1.5 MiB", 3 * 2**19),
            (" 8\N{NO-BREAK SPACE}G\r\n", 8 * 10**9),
            ("2Ki", 2048),
            ("7 B", 7),
        ],
    ],
)
def test_limits_as_people_type_them(text, nbytes):
    assert parse_limit(text, total=1000) == nbytes


@pytest.mark.parametrize("text", ["101%", "-1", "0.5", "8 parsecs", "1,5GB", "GiB", "nan"])
def test_unclear_limits_are_refused(text):
    with pytest.raises(ValueError, match=text):
        parse_limit(text, total=1000)


@pytest.mark.parametrize(
    ("text", "printed"), [("8 mb", "8000000"), ("lots", "_MEMORY_LIMIT cannot")]
)
def test_the_environment_sets_the_limit(device, text, printed):
    kind = device.partition(":")[0]
    done = subprocess.run(
        [sys.executable, "-c", f"import numbarray as na; print(na.{kind}.memory_stats()['limit'])"],
        env=os.environ | {f"NUMBARRAY_{kind.upper()}_MEMORY_LIMIT": text},
        capture_output=True,
        text=True,
    )
    assert printed in done.stdout + done.stderr


def test_a_steady_loop_only_hits_the_cache(memory):
    x = na.ones((300, 300), na.float32)

    def step():
        return (na.tanh(x @ x + 1) * x.T).sum(axis=0)

    step()
    before = memory.memory_stats()
    for _ in range(5):
        step()
    after = memory.memory_stats()
    assert (after["misses"], after["reserved"]) == (before["misses"], before["reserved"])
    assert after["hits"] >= before["hits"] + 25


def test_peaks_and_the_summary(memory, device):
    memory.empty_cache()
    memory.reset_peak_memory_stats()
    floor = memory.memory_allocated()
    mebibytes(8)
    stats = memory.memory_stats()
    assert stats["peak_allocated"] == stats["peak_reserved"] == stats["reserved"] == floor + 8 * MIB
    assert (stats["allocated"], stats["cached"]) == (floor, 8 * MIB)
    summary = memory.memory_summary()
    assert device in summary
    assert "8.00 MiB" in summary
    assert f"{stats['misses']} misses" in summary
