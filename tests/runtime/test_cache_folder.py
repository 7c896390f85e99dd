"""The kernel cache's folder: many writers, bad disks, its bound, and who may write to it."""

import errno
import os
import signal
import subprocess
import sys
import time
import warnings

import pytest

from numbarray._runtime import cache_folder, kernel_cache
from numbarray._runtime.kernel_cache import load_or_compile

from ..helpers import ROOT, run_python
from .test_kernel_cache import folder  # noqa: F401

needs_posix = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs owners and modes")
# ruff: noqa: F811 (the fixture)


def key(number):
    return f"{number:040x}"


def store(number, code=b"code"):
    return load_or_compile(key(number), lambda: code)


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def test_eight_processes_fill_trim_and_read_one_new_folder(folder):
    code = """if True:
        import sys
        from numbarray._runtime.kernel_cache import load_or_compile

        print(flush=True)
        sys.stdin.read()
        for number in [*range(40)] * 3:
            wanted = bytes([number]) * 20_000
            assert load_or_compile(f"{number:040x}", lambda: wanted) == wanted
    """
    options = {"cwd": ROOT, "env": os.environ | {"NUMBARRAY_CACHE_SIZE": "500kB"}}
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [subprocess.Popen([sys.executable, "-c", code], **options) for _ in range(8)]
    for child in children:
        with child.stdout:
            child.stdout.readline()
    for child in children:
        child.stdin.close()
    assert [child.wait(120) for child in children] == [0] * 8
    files = list(folder.iterdir())
    assert 0 < len(files) * 20_000 <= 500_000 * (1 + 8 / cache_folder.SLACK)
    assert all(cache_folder.read(folder, file.stem) for file in files)


@needs_posix
def test_a_kill_in_mid_write_leaves_nothing_that_is_used_or_stays(folder):
    code = f"""if True:
        import os, signal
        from numbarray._runtime.kernel_cache import load_or_compile

        os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL)
        load_or_compile("{key(1)}", lambda: b"lost")
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == -signal.SIGKILL
    assert [file.suffix for file in folder.iterdir()] == [".partial"]
    abandoned, in_progress = (folder / f"{key(number)}.abc.partial" for number in (2, 3))
    abandoned.touch()
    in_progress.touch()
    os.utime(abandoned, (0, time.time() - 3600))
    assert store(1) == b"code"
    assert names(folder) == [f"{key(1)}.kernel", in_progress.name]


@needs_posix
def test_a_disk_that_fills_up_in_mid_write(folder):
    run_python(
        f"""
        import resource
        from numbarray._runtime.kernel_cache import load_or_compile

        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        assert load_or_compile("{key(1)}", lambda: bytes(5000)) == bytes(5000)
        """
    )
    assert names(folder) == []


def test_a_read_only_disk_is_still_read(folder, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    def open_to_read(path, flags, *rest):
        return refuse() if flags & (os.O_WRONLY | os.O_RDWR) else open_file(path, flags, *rest)

    store(1, b"stored")
    open_file = os.open
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", open_to_read)
        patch.setattr(os, "utime", refuse)
        assert (store(1), store(2)) == (b"stored", b"code")
        assert "Read-only file system" in cache_folder.why_unused()
    assert len(names(folder)) == 1


def test_the_least_recently_used_go_first_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setenv("NUMBARRAY_CACHE_SIZE", "5000")
    for number in range(4):
        store(number, bytes(1000))
        os.utime(folder / f"{key(number)}.kernel", (0, 1000 + number))
    (folder / "notes.kernel").write_bytes(bytes(9000))
    os.utime(folder / "notes.kernel", (0, 0))
    store(0)
    store(4, bytes(1000))
    assert names(folder) == [f"{name}.kernel" for name in (*map(key, (0, 2, 3, 4)), "notes")]


def test_loads_never_list_the_folder_and_stores_seldom(folder, monkeypatch):
    listings, scan = [], cache_folder.entries
    monkeypatch.setattr(cache_folder, "entries", lambda path: listings.append(path) or scan(path))
    for number in [*range(20)] * 2:
        store(number)
    assert len(listings) == 1


def test_a_bound_of_zero_turns_the_cache_off(folder, monkeypatch):
    monkeypatch.setenv("NUMBARRAY_CACHE_SIZE", "0")
    assert store(1) == b"code"
    assert not folder.exists()


@pytest.mark.parametrize("text", ["big", "-1", "50%"])
def test_a_bad_bound(folder, monkeypatch, text):
    monkeypatch.setenv("NUMBARRAY_CACHE_SIZE", text)
    with pytest.raises(ValueError, match=f"NUMBARRAY_CACHE_SIZE.*{text}"):
        store(1)


@needs_posix
def test_what_it_makes_is_private_whatever_the_umask(folder):
    before = os.umask(0)
    try:
        store(1)
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


@needs_posix
@pytest.mark.parametrize("mode", [0o770, 0o1777, None])
def test_a_folder_that_others_control_is_neither_read_nor_written(folder, monkeypatch, mode):
    store(1, b"planted")
    if mode:
        folder.chmod(mode)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    with pytest.warns(RuntimeWarning, match="can write" if mode else "another user") as caught:
        assert (store(1), store(2)) == (b"code", b"code")
    assert len(caught) == len(names(folder)) == 1


@needs_posix
def test_a_file_that_others_can_write_is_replaced(folder):
    store(1, b"planted")
    (folder / f"{key(1)}.kernel").chmod(0o666)
    with pytest.warns(RuntimeWarning, match="can write"):
        assert store(1) == b"code"
    assert store(1, b"third") == b"code"


@needs_posix
@pytest.mark.parametrize("make", ["link", "pipe", "folder"])
def test_only_plain_files_are_read(folder, make):
    store(1, b"planted")
    path = folder / f"{key(1)}.kernel"
    moved = path.rename(folder.parent / "elsewhere")
    {"link": lambda x: x.symlink_to(moved), "pipe": os.mkfifo, "folder": os.mkdir}[make](path)
    with warnings.catch_warnings(action="ignore"):
        assert store(1) == b"code"


@needs_posix
@pytest.mark.parametrize("variable", ["HOME", "XDG_CACHE_HOME"])
def test_it_is_never_placed_in_a_shared_temporary_folder(tmp_path, monkeypatch, variable):
    shared = tmp_path / "tmp"
    shared.mkdir()
    shared.chmod(0o1777)
    monkeypatch.delenv("NUMBARRAY_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(variable, str(shared))
    with pytest.warns(RuntimeWarning, match="shared by all users"):
        assert store(1) == b"code"
    assert names(shared) == []


def test_a_process_that_outlives_an_upgrade_stores_nothing(folder, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_IMPORTED_AT", 0)  # So every source is newer.
    assert store(1) == b"code"
    assert not folder.exists()
