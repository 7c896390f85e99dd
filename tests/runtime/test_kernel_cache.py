"""Kernels on disk: reused by the next process, and never when anything has changed."""

import importlib.metadata
import json
import shutil

import pytest

import numbarray as na
from numbarray._runtime import kernel_cache

from ..helpers import run_python


def negate_in_new_process(device, **environment):
    printed = run_python(
        f"""
        import json, sys
        import numbarray as na
        assert (-na.asarray([1.0, 2.0], device="{device}")).tolist() == [-1, -2]
        print(json.dumps(na.kernel_stats() | {{"numba": "numba" in sys.modules}}))
        """,
        **environment,
    )
    return json.loads(printed)


def test_the_next_process_loads_and_only_a_damaged_file_is_compiled_again(device, tmp_path):
    first = negate_in_new_process(device, NUMBARRAY_CACHE_DIR=tmp_path)
    files = sorted(tmp_path.iterdir())
    assert (first["compiled"], first["loaded"], first["launched"]) == (len(files), 0, 1)
    second = negate_in_new_process(device, NUMBARRAY_CACHE_DIR=tmp_path)
    assert (second["compiled"], second["loaded"]) == (0, len(files))
    assert second["numba"] == (device != "cpu")  # A GPU's buffers are Numba's objects.
    files[0].write_bytes(files[0].read_bytes()[:-10])
    assert negate_in_new_process(device, NUMBARRAY_CACHE_DIR=tmp_path)["compiled"] == 1


def test_shapes_strides_and_scalars_need_no_new_kernel(device):
    def work(rows, columns):
        a = na.ones((rows, columns), "float32")
        return (a * float(rows) - a[0]).sum(axis=0)

    work(100, 64)
    before = na.kernel_stats()
    work(333, 256)
    after = na.kernel_stats()
    assert (after["compiled"], after["loaded"]) == (before["compiled"], before["loaded"])
    assert after["launched"] == before["launched"] + 4


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBARRAY_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:20], lambda data: data[:-1] + b"?"]
)
def test_a_damaged_file_is_replaced(folder, damage):
    kernel_cache.load_or_compile("key", lambda: b"first")
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert kernel_cache.load_or_compile("key", lambda: b"second") == b"second"
    assert kernel_cache.load_or_compile("key", lambda: b"third") == b"second"


def test_a_file_under_another_name_is_not_trusted(folder):
    kernel_cache.load_or_compile("one", lambda: b"first")
    (file,) = folder.iterdir()
    file.rename(file.with_stem("two"))
    assert kernel_cache.load_or_compile("two", lambda: b"second") == b"second"


def test_a_failed_compilation_raises_and_stores_nothing(folder):
    with pytest.raises(ZeroDivisionError):
        kernel_cache.load_or_compile("key", lambda: 1 / 0)
    assert not folder.exists()


def test_the_default_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBARRAY_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kernel_cache.load_or_compile("key", lambda: b"code")
    assert len(list((tmp_path / "numbarray").iterdir())) == 1


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_the_key_follows_the_source(backend, tmp_path, monkeypatch):
    package = tmp_path / "numbarray"
    shutil.copytree(kernel_cache.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(kernel_cache, "PACKAGE", package)
    names = ["_scalar/floats.py", "_codegen/source.py", f"{backend}/_kernels/reduce.py"]
    seen = {kernel_cache.fingerprint([f"{backend}/_kernels"], (), "target")}
    for name in names:
        (package / name).write_text((package / name).read_text() + "\n")
        seen.add(kernel_cache.fingerprint([f"{backend}/_kernels"], (), "target"))
    assert len(seen) == len(names) + 1


def test_the_key_follows_the_spec_target_settings_and_versions(monkeypatch):
    def key(spec="spec", target="target"):
        return kernel_cache.kernel_key(kernel_cache.fingerprint(["cpu/_kernels"], (), target), spec)

    assert key() == key()
    seen = {key(), key(spec="other"), key(target="other")}
    monkeypatch.setenv("NUMBA_OPT", "1")
    seen.add(key())
    version = importlib.metadata.version
    for changed in ("numba", "llvmlite", "numpy"):
        monkeypatch.setattr(
            importlib.metadata, "version", lambda n, c=changed: version(n) + "+1" * (n == c)
        )
        seen.add(key())
    assert len(seen) == 7
