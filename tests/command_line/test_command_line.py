"""`python -m numbarray`."""

import os
import signal
import subprocess
import sys
import time

import pytest

import numbarray as na
from numbarray._command_line import main

from ..helpers import ROOT, run_python
from ..runtime.test_kernel_cache import folder  # noqa: F401

# ruff: noqa: F811 (the fixture)

KERNEL, PARTIAL = "a" * 40 + ".kernel", "b" * 40 + ".x_1.partial"
COMMAND = [sys.executable, "-m", "numbarray"]


def test_info(folder, capsys, monkeypatch):
    monkeypatch.setenv("NUMBARRAY_CACHE_SIZE", "3MiB")
    folder.mkdir(0o700)
    (folder / KERNEL).write_bytes(bytes(2048))
    assert main(["info"]) == 0
    printed = capsys.readouterr().out
    cuda = "driver for CUDA 1" if na.cuda.is_available() else "CUDA is not available: "
    for part in (na.__version__, str(folder), "in use", "3.00 MiB", "2.00 KiB in 1 file", cuda):
        assert part in printed


def test_info_reports_bad_settings_and_goes_on(tmp_path):
    (tmp_path / "file").touch()
    settings = {"NUMBARRAY_NUM_THREADS": "many", "NUMBARRAY_DEVICE": "abacus"}
    settings["NUMBARRAY_CACHE_DIR"] = str(tmp_path / "file" / "kernels")
    printed = subprocess.check_output(
        [*COMMAND, "info"], cwd=ROOT, env=os.environ | settings, text=True
    )
    for part in ("must be a positive integer", "unknown device 'abacus'", "cannot be written"):
        assert part in printed


def test_a_broken_backend_is_reported_and_hides_no_other():
    printed = run_python(
        """
        import numbarray as na
        from numbarray._command_line import main

        na.backends.register("bare", na.backends.Backend)
        assert {"cpu"} <= set(na.backends.available()) <= {"cpu", "cuda"}
        main(["info"])
        """
    )
    assert "abstract" in printed
    assert "Kernel cache" in printed


def test_clear_cache_removes_only_our_files(folder, capsys):
    assert main(["clear-cache"]) == 0
    theirs = ["notes.txt", "linux.kernel", "film.partial", KERNEL + ".bak"]
    (folder / "inner").mkdir(parents=True)
    for name in (KERNEL, PARTIAL, f"inner/{KERNEL}", *theirs):
        (folder / name).write_text("text")
    assert main(["clear-cache"]) == 0
    assert "Removed 2 file(s), 8 bytes" in capsys.readouterr().out
    assert {file.name for file in folder.rglob("*")} == {"inner", KERNEL, *theirs}


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["--device", "abacus"], {}, "abacus"),
        (["--dtypes", "float99"], {}, "float99"),
        (["--dtypes", "int8", "--only", "nn"], {}, "no kernel of nn is for int8"),
        ([], {"NUMBARRAY_CACHE_SIZE": "0"}, "NUMBARRAY_CACHE_SIZE is 0"),
    ],
)
def test_warm_refuses_at_once(folder, capsys, monkeypatch, arguments, settings, named):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert main(["warm", *arguments]) == 1
    assert named in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs groups of processes")
def test_warm_survives_ctrl_c_and_then_a_program_compiles_nothing(device, folder):
    command = [*COMMAND, "warm", "--device", device, "--only", "cast", "--dtypes", "float32", "-j2"]
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while child.poll() is None and not list(folder.glob("*.kernel")):
            time.sleep(0.01)
        os.killpg(child.pid, signal.SIGINT)  # As a terminal does, to the workers too.
        errors = child.communicate(timeout=120)[1]  # It ends only when all of them have.
    assert (child.returncode, errors.splitlines()[-1][:11]) == (130, "Interrupted")
    assert "Traceback" not in errors

    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    assert "100%" in done.stderr
    code = """
        import sys, numbarray as na
        for size in (7, 3_000_000):
            assert na.ones(size, na.float32).astype(na.int32)[:2].tolist() == [1, 1]
        print(na.kernel_stats()["compiled"], "numba" in sys.modules)
    """
    # A CUDA buffer is one of Numba's arrays.
    assert run_python(code, NUMBARRAY_DEVICE=device) == f"0 {device == 'cuda'}"


@pytest.mark.parametrize("backend", ["cpu", "forgetful"])
def test_the_workload_has_every_kernel_of_a_typical_program(backend):
    """Kernels are only named here, and neither compiled nor run."""
    printed = run_python(
        f"""
        import numbarray as na
        from numbarray._command_line import workload
        from numbarray.cpu import _loader
        from tests import typical_program
        from tests.cuda import offline

        specs = _loader._addresses
        _loader._load = lambda spec: specs.setdefault(spec, 0)
        offline.RecordingGpu.function = lambda gpu, spec, passing: _loader._load(spec)
        _loader._caller = lambda: lambda *arguments: None
        na.backends.register("forgetful", offline.load_forgetful)
        na.set_default_device("{backend}")
        na.set_num_threads(2)
        for task in workload.tasks(workload.FAMILIES, workload.USUAL_DTYPES):
            if task.family != "sort":  # The CPU's sort would run.
                workload.run(task)
        warmed = set(specs)
        typical_program.run()
        print(len(warmed) > 100, set(specs) - warmed)
        """,
        NUMBARRAY_FAST_PATH="0",  # Its routines would call the kernels' addresses.
    )
    assert printed == "True set()"
