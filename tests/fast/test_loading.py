"""When the engine is loaded, the switch, and a failure to build it."""

import textwrap

import pytest

from ..helpers import run_python

PROGRAM = """
    import sys, warnings
    import numbarray as na
    from numbarray._fast import entry_points, native
    {patch}
    x = na.ones(3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range({calls}):
            x = x + 1
    assert x.tolist() == [{calls} + 1] * 3
    print(entry_points.engine is not None, *(warning.message for warning in caught))
"""


@pytest.mark.parametrize(
    ("switch", "calls", "is_loaded"),
    [(None, 10, False), (None, 3000, True), ("0", 3000, False), ("eager", 1, True)],
)
def test_the_switch(switch, calls, is_loaded):
    printed = run_python(PROGRAM.format(patch="", calls=calls), NUMBARRAY_FAST_PATH=switch)
    assert printed == str(is_loaded)


def test_a_wrong_switch_is_named():
    code = "try:\n import numbarray\nexcept ValueError as error:\n print(error)"
    printed = run_python(code, NUMBARRAY_FAST_PATH="off")
    assert printed == "NUMBARRAY_FAST_PATH must be 0, 1 or eager, got 'off'"


def test_a_failure_to_build_it_gives_one_warning():
    patch = "native._load = lambda name: 1 / 0"
    printed = run_python(PROGRAM.format(patch=patch, calls=3000), NUMBARRAY_FAST_PATH=None)
    assert printed.startswith("False numbarray cannot use its compiled fast path")
    assert printed.count("ZeroDivisionError") == 1


def test_another_process_compiles_it_and_the_next_run_finds_it(tmp_path):
    code = PROGRAM.format(patch="", calls=3000) + '    print("numba" in sys.modules)'
    settings = {"NUMBARRAY_FAST_PATH": None, "NUMBARRAY_NUM_THREADS": 2}
    runs = [run_python(code, NUMBARRAY_CACHE_DIR=tmp_path, **settings).split() for _ in range(2)]
    assert runs == [["False", "True"], ["True", "False"]]


def test_it_takes_over_once_the_other_process_has_ended():
    """Also if that one has failed, as here, since loading compiles whatever is still missing."""
    patch = "native.compile_jobs = lambda: {'0' * 40: sys.exit}"
    code = PROGRAM.format(patch=patch, calls=1100) + textwrap.indent(
        "assert entry_points._background.wait()\n"
        "for _ in range(1100):\n"
        "    x + 1\n"
        "print(entry_points.engine is not None)",
        "    ",
    )
    printed = run_python(code, NUMBARRAY_FAST_PATH=None, NUMBARRAY_NUM_THREADS=2)
    assert printed.split() == ["False", "True"]
