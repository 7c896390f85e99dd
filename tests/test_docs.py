"""The manual's examples run, and the demo learns."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import numbarray as na

ROOT = Path(__file__).parent.parent


def run_python(device, *arguments):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "NUMBARRAY_DEVICE": device}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{x}.md" for x in ("memory", "interop", "reference", "numpy", "storage")),
        *("docs/fusion.md", "docs/kernels.md"),
    ],
)
def test_examples_run(device, page, tmp_path):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    if page == "docs/interop.md":
        for library in ("torch", "sklearn", "xarray", "einops", "dask.array"):
            pytest.importorskip(library)
    script = tmp_path / "examples.py"
    script.write_text("\n".join(blocks), encoding="utf-8")
    run_python(device, str(script))


def test_the_dask_example_handles_more_data_than_its_workers_may_hold(device):
    pytest.importorskip("distributed")
    script, kind = str(ROOT / "examples" / "dask_covariance.py"), device.partition(":")[0]
    printed = run_python(
        device, script, "--device", kind, "--workers=2", "--limit=64", "--data=256"
    )
    assert "data: 256 MiB" in printed
    assert 0 < int(re.search(r"peak: (\d+) MiB", printed)[1]) <= 64
    assert f"NDArray of shape (256, 256) on {kind}" in printed
    # Five standard errors of a variance of 2, from 2**18 samples.
    assert float(re.search(r"covariance: ([\d.]+)", printed)[1]) < 5 * 2 * (2 / 2**18) ** 0.5


def test_the_reference_lists_what_exists():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    mentioned = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert {name for name in dir(na.NDArray) if not name.startswith("_")} <= mentioned
    functions = {name for name in na.__all__ if inspect.isfunction(getattr(na, name))}
    summed_up = {name for name in functions if isinstance(getattr(np, name, None), np.ufunc)}
    assert functions - summed_up - mentioned <= {"kernel_stats"}
    table = text[text.index("## Functions") : text.index("| Module |")]
    assert set(re.findall(r"`(\w+)`", table)) - {"arc"} <= set(na.__all__)


def test_the_demo_learns_and_agrees_with_numpy(device):
    pytest.importorskip("sklearn")
    printed = run_python(device, str(ROOT / "examples" / "digits.py"), "--device", device)
    assert float(re.search(r"accuracy: ([\d.]+)%", printed)[1]) >= 95
    assert "450 of 450 predictions" in printed
