"""The package, built and installed outside the checkout, and the asv suite that times it."""

import os
import subprocess
import sys
import zipfile

import pytest

from ..helpers import ROOT
from ..manual import code_blocks

pytestmark = pytest.mark.integration


def python(*arguments, folder, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from the source distribution, which tests that too."""
    pytest.importorskip("hatchling")
    pytest.importorskip("build.env")
    folder = tmp_path_factory.mktemp("dist")
    python("-m", "build", "--no-isolation", "--outdir", folder, ROOT, folder=folder)
    (found,) = folder.glob("*-py3-none-any.whl")
    return found


@pytest.fixture
def git_url():
    pytest.importorskip("hatchling")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {file.relative_to(ROOT).as_posix() for file in (ROOT / "numbarray").rglob("*.py")}
    assert held == sources | {
        "numbarray/py.typed",
        "numbarray/_core/array.pyi",
        "_numbarray_entry_points.py",
    }


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_once_installed_it_runs_the_readmes_example(source, request, tmp_path):
    target, offline = tmp_path / "installed", ("--no-deps", "--no-index", "--no-build-isolation")
    source = request.getfixturevalue(source)
    python("-m", "pip", "install", *offline, "--target", target, source, folder=tmp_path)
    example = code_blocks("README.md")[0]
    code = f"{example}print(na.__file__)"
    value, location = python("-c", code, folder=tmp_path, PYTHONPATH=str(target)).splitlines()
    assert location == str(target / "numbarray" / "__init__.py")
    in_numpy = example.replace("numbarray as np", "numpy as np").replace("@na.jit", "")
    assert float(value) == pytest.approx(float(python("-c", in_numpy, folder=ROOT)), rel=1e-12)


def test_the_asv_suite_loads_outside_the_checkout(tmp_path):
    """asv imports it as a package of its own, beside a numbarray that is installed."""
    code = f"""
import sys
sys.path.insert(0, {str(ROOT / "benchmarks")!r})
import suite
del sys.path[0]

name = next(name for name in suite.Cpu.params if name.startswith("small add"))
benchmark = suite.Cpu()
benchmark.setup(name)
before = benchmark.timer()
benchmark.time_call(name)
print(benchmark.timer() > before, benchmark.track_peak_allocated(name) > 0)
"""
    (tmp_path / "numbarray").symlink_to(ROOT / "numbarray")
    assert python("-c", code, folder=tmp_path) == "True True\n"
