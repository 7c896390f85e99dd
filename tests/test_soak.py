"""A short soak. Each bounded cache is shrunk so that it fills at once; others still grow.

The fast path's tables cannot be shrunk, so `tests/fast` has a longer run for them.
"""

import json
from itertools import pairwise

import pytest

from .helpers import run_python

PROGRAM = """
    import functools, json

    bounded = functools.lru_cache

    def shrunk(maxsize=128, typed=False):
        return bounded(min(maxsize, 4) if isinstance(maxsize, int) else maxsize, typed)

    functools.lru_cache = shrunk
    import numbarray as na
    from numbarray._core import replaying
    from numbarray._ops import shortcuts
    from tests import soak
    from tests.cuda import offline

    shortcuts.MEMO_SIZE = replaying.PROGRAMS = 4
    na.backends.register("forgetful", offline.load_forgetful)
    print(json.dumps([x._asdict() for x in soak.soak("{device}", {operations}, largest=40)]))
"""


@pytest.mark.parametrize("is_pretended", [False, True])
def test_memory_stays_flat(device, is_pretended):
    operations = 3000
    code = PROGRAM.format(device="forgetful" if is_pretended else device, operations=operations)
    readings = json.loads(run_python(code, NUMBARRAY_FAST_PATH=0))
    assert {reading["allocated"] for reading in readings} == {4096}
    assert readings[-1]["reserved"] <= 1.5 * readings[4]["reserved"]
    # A kernel is kept for good, so only tenths that meet no new one can be flat. Any one kind of
    # operation that kept a plan would add more than one object for each operation of the run.
    steps = [
        after["objects"] - before["objects"]
        for before, after in pairwise(readings[2:])
        if after["kernels"] == before["kernels"]
    ]
    assert steps
    assert sum(steps) / len(steps) < operations / 10, readings
