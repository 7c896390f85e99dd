"""Choosing which path serves a call, and seeing which one has."""

import gc
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import numbarray as na
from numbarray._fast import entry_points
from numbarray._fast._engine.structures import State

PACKAGE = str(Path(na.__file__).parent)

needs_engine = pytest.mark.skipif(entry_points._switch == "0", reason="the fast path is turned off")


@contextmanager
def python_path():
    state = entry_points.engine._state if entry_points.load() else {State.IS_PAUSED: 0}
    state[State.IS_PAUSED] += 1
    try:
        yield
    finally:
        state[State.IS_PAUSED] -= 1


@contextmanager
def learning_at_once():
    """As with NUMBARRAY_FAST_PATH=eager, whatever earlier tests have used up."""
    entry_points.load()
    if (device := na.empty(0).device).type == "cuda":
        gc.collect()
        na.cuda.synchronize(device)  # Routines do not serve until the earlier streams are gone.
    learner = entry_points.engine.learner
    before = learner._first_patience
    try:
        learner.start_over(first_patience=1)
        yield learner
    finally:
        learner.start_over(before)


def python_calls(function):
    """The names of the package's Python functions that `function()` runs, wrappers aside."""
    names = []

    def note(frame, event, _):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(PACKAGE) and code.co_name != "wrapper":
            names.append(code.co_name)

    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return names
