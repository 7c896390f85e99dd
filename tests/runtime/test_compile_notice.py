"""A long pause for the compiler is explained once, and only to a terminal."""

import gc
import io
import time

import pytest

from numbarray._runtime import compiling


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_notice(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(compiling, "_patience", 0.05)
    for _ in range(6):
        compiling.run_compiler(lambda: time.sleep(0.03))
    assert stream.getvalue() == f"{compiling.NOTICE}\n" * is_terminal


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_cycle_collector_is_left_as_it_was(switch):
    switch()
    try:
        assert not compiling.run_compiler(gc.isenabled)
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
