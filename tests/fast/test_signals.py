"""No signal, and no exception of a handler's, is lost or repeated on either path."""

import signal

import pytest

from ..helpers import run_python

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers and signals"),
    pytest.mark.parametrize("switch", ["0", "eager"]),
]


def test_a_handlers_exception_ends_the_loop(device, switch):
    run_python(
        """
        import signal, sys
        import numbarray as na

        class Alarm(Exception):
            pass

        def ring(*_):
            raise Alarm

        x = na.ones(9)
        memory = getattr(na, x.device.type)
        x * 2 + 1
        before = memory.memory_allocated()
        for step in range(600):
            kind, handler = [(Alarm, ring), (SystemExit, lambda *_: sys.exit(3))][step % 2]
            signal.signal(signal.SIGALRM, handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + step * 1e-6)
                for _ in range(10**7):
                    x * 2 + 1
                raise AssertionError("the exception was lost")
            except kind:
                pass
        assert memory.memory_allocated() == before
        """,
        NUMBARRAY_DEVICE=device,
        NUMBARRAY_FAST_PATH=switch,
    )


def test_a_handler_runs_once_for_each_signal(device, switch):
    printed = run_python(
        """
        import os, signal, sys, threading, time
        import numbarray as na

        calls, x = [], na.ones(9)
        x * 2 + 1

        def interrupt(*_):
            calls.append(None)
            raise KeyboardInterrupt

        def send():
            for _ in range(500):
                may_send.acquire()
                time.sleep(1e-4)
                os.kill(os.getpid(), signal.SIGINT)

        sys.setswitchinterval(1e-4)
        signal.signal(signal.SIGINT, interrupt)
        may_send = threading.Lock()
        may_send.acquire()
        threading.Thread(target=send, daemon=True).start()
        for _ in range(500):
            try:
                may_send.release()
                for _ in range(10**7):
                    y = x * 2 + 1
            except KeyboardInterrupt:
                pass
        print(len(calls))
        """,
        NUMBARRAY_DEVICE=device,
        NUMBARRAY_FAST_PATH=switch,
    )
    assert printed == "500"
