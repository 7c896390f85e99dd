"""Containers, other libraries' settings, other systems, and unusual ways to install."""

import compileall
import os
import shutil
import sys
import zipfile
from types import SimpleNamespace

import proclimits
import psutil
import pytest

import numbarray as na
from numbarray._runtime import kernel_cache, machine
from numbarray._runtime.pool import Pool

from ..helpers import run_python

GiB = 2**30
VARIABLES = "NUMBARRAY_NUM_THREADS", *machine.OTHERS_THREAD_VARIABLES


@pytest.fixture
def large_host(monkeypatch):
    """It has 64 cores and 512 GiB, and nothing limits this process."""
    memory = SimpleNamespace(available=500 * GiB, total=512 * GiB)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: None)
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: None)
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return monkeypatch


def new_pool():
    return Pool(na.empty(0, device="cpu").device, na.backends.get("cpu")).start()


@pytest.mark.parametrize(("quota", "threads"), [(None, 64), (2.0, 2), (2.5, 3), (0.1, 1), (99, 64)])
def test_a_containers_quota_sets_the_threads(large_host, quota, threads):
    large_host.setattr(proclimits, "get_cpu_limit", lambda: quota)
    assert machine.default_threads() == threads


@pytest.mark.parametrize(
    ("values", "threads"),
    [
        (("", "", "3"), 3),
        (("", "", "4,2"), 4),
        (("", "5", "3"), 5),
        (("99", "5", "3"), 99),
        (("", "", "99"), 64),
        (("", "0", "3"), 3),
        (("", "-1", "many"), 64),
    ],
)
def test_other_libraries_variables_rank_below_ours(large_host, values, threads):
    for name, value in zip(VARIABLES, values, strict=True):
        large_host.setenv(name, value)
    assert machine.default_threads() == threads


def test_a_worker_of_dask_or_joblib_keeps_to_its_share():
    code = "import numbarray as na; print(na.get_num_threads())"
    assert run_python(code, **dict.fromkeys(VARIABLES) | {"OMP_NUM_THREADS": 1}) == "1"


def test_a_containers_memory_bounds_the_pool_and_its_cache(large_host):
    budget = SimpleNamespace(available=3 * GiB, limit=4 * GiB)
    large_host.setattr(proclimits, "get_memory_budget", lambda: budget)
    pool = new_pool()
    assert (pool.limit, pool.cache_limit) == (4 * GiB, GiB // 2)
    with pytest.raises(na.OutOfMemoryError, match=r"3(\.0+)? GiB of the device's 4"):
        pool.take(5 * GiB)


def test_a_system_without_sysconf_has_all_its_memory(large_host):
    large_host.delattr(os, "sysconf", raising=False)
    large_host.delattr(os, "sched_getaffinity")
    assert new_pool().limit == 512 * GiB
    assert machine.usable_cores() == os.cpu_count()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_under_ulimit_our_cache_leaves_room_for_numpy(limit):
    run_python(
        f"""
        import resource
        resource.setrlimit(resource.{limit}, (4_000_000 * 1024,) * 2)
        import numpy as np, numbarray as na

        arrays = [na.empty(2**28, na.uint8) for _ in range(10)]
        del arrays
        assert na.cpu.memory_stats()["total"] <= 4_000_000 * 1024
        np.empty(2**31, np.uint8)
        """,
        OPENBLAS_NUM_THREADS=1,
    )


def test_without_numbas_jit_the_first_kernel_says_so():
    code = """
        import numbarray as na
        try:
            print(na.ones(3) + 1)
        except RuntimeError as error:
            print(error)
        """
    assert run_python(code, NUMBA_DISABLE_JIT=1).startswith("NUMBA_DISABLE_JIT is set")


@pytest.mark.parametrize(("is_zipped", "has_source"), [(True, True), (False, False), (True, False)])
def test_it_runs_from_a_zip_file_and_from_bytecode(tmp_path, is_zipped, has_source):
    place = tmp_path / "site"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(kernel_cache.PACKAGE, place / "numbarray", ignore=ignored)
    if not has_source:
        compileall.compile_dir(place, quiet=1, legacy=True)
        for file in list(place.rglob("*.py")):
            file.unlink()
    if is_zipped:
        with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
            for file in place.rglob("*.py*"):
                archive.write(file, file.relative_to(place))
        place = tmp_path / "site.zip"
    code = f"""
        import sys
        sys.path.insert(0, {str(place)!r})
        import numbarray as na

        assert na.__file__.startswith(sys.path[0])
        assert (-na.asarray([1.0, 2.0])).tolist() == [-1, -2]
        print(na.kernel_stats()["compiled"] > 0)
        """
    runs = [run_python(code, NUMBARRAY_CACHE_DIR=tmp_path / "cache") for _ in range(2)]
    assert runs == ["True", "False"]


def test_a_frozen_program_without_our_files_is_told_to_include_them(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "PACKAGE", tmp_path)
    with pytest.raises(RuntimeError, match="frozen program must include"):
        kernel_cache.fingerprint([], [], "target")


def test_windows_names_one_math_function_in_its_own_way(monkeypatch):
    from numbarray.cpu._kernels.target import _math_symbol

    monkeypatch.setattr(sys, "platform", "win32")
    functions = ("hypot", 32), ("hypot", 64), ("atan2", 32)
    assert [_math_symbol(*x) for x in functions] == ["_hypotf", "hypot", "atan2f"]


@pytest.mark.parametrize("system", ["unknown-linux-gnu", "apple-darwin", "pc-windows-msvc"])
def test_a_symbol_that_cannot_be_linked_is_found_in_each_format_of_object_file(system):
    import llvmlite.binding as llvm

    from numbarray.cpu._kernels import compiler, processor

    processor.target_machine()
    triple = f"{llvm.get_process_triple().partition('-')[0]}-{system}"
    names = "numba_gamma", "NRT_Allocate", "__extendhfsf2", "nextafterf"
    text = "".join(f"declare void @{name}()\n" for name in names)
    text += "define void @f() {\n" + "".join(f"call void @{x}()\n" for x in names) + "ret void\n}"
    writer = llvm.Target.from_triple(triple).create_target_machine(codemodel="default")
    code = writer.emit_object(llvm.parse_assembly(text))
    assert {name.decode() for name in compiler.RUNTIME_SYMBOL.findall(code)} == set(names[:3])
