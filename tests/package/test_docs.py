"""The manual's examples run, its links lead somewhere, and the demo learns."""

import importlib.util
import inspect
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import numbarray as na

from ..helpers import ROOT
from ..manual import PAGES, code_blocks, text_of

OPTIONAL = {"cupy", "dask", "einops", "scipy", "sklearn", "torch", "xarray"}


def run_python(device, *arguments, root=ROOT):
    path = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "NUMBARRAY_DEVICE": device}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.integration
@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page)])
def test_examples_run(device, page, tmp_path):
    """A page is one program. A text block right after an example is what it prints on the CPU."""
    code = "\n".join(code_blocks(page))
    for library in OPTIONAL.intersection(re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE)):
        if importlib.util.find_spec(library) is None:
            pytest.skip(f"needs {library}")
    script = tmp_path / "examples.py"
    script.write_text(code, encoding="utf-8")
    printed = run_python(device, str(script))
    for shown in re.findall(r"```python\n[^`]*```\n\n```text\n([^`]*)```", text_of(page)):
        assert device != "cpu" or shown in printed


def test_an_operation_is_added_as_the_manual_says(device, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "numbarray", tmp_path / "numbarray")
    files = "_scalar/floats.py", "_scalar/table.py", "_api/math/elementwise.py"
    for name, lines in zip(files, code_blocks("docs/architecture.md", "py"), strict=True):
        with open(package / name, "a", encoding="utf-8") as file:
            file.write(lines)
    with open(package / files[-1], "a", encoding="utf-8") as file:
        file.write("__all__.append('softplus')")
    script = tmp_path / "use.py"
    script.write_text(
        "import numbarray as na\n"
        "x = na.asarray([0.0, 800.0])\n"
        "print(na.softplus(x).tolist(), na.fuse(na.softplus).explain(x))"
    )
    monkeypatch.setenv("NUMBARRAY_CACHE_DIR", str(tmp_path / "cache"))
    values, _, report = run_python(device, str(script), root=tmp_path).partition("]")
    assert [float(x) for x in values[1:].split(",")] == pytest.approx([np.log(2), 800])
    assert "softplus: 1 kernel\n1. elementwise" in report


def prose_of(page):
    return re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", prose_of(page)))
    for name, anchor in links:
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/[\w-]+\.md)\) \|", text_of("README.md"), re.MULTILINE)
    assert {"README.md", *listed} == set(PAGES)


@pytest.mark.integration
def test_the_measurements_and_their_charts_follow_from_the_kept_results(tmp_path):
    pytest.importorskip("matplotlib")
    from benchmarks import report

    report.write(tmp_path)
    assert text_of(tmp_path / "measurements.md") == text_of("docs/measurements.md")
    for chart in "speedups.svg", "npbench.svg":
        drawn, kept = (
            re.findall(r">([^<>]+)</text>", text_of(folder / chart))
            for folder in (tmp_path, ROOT / "docs")
        )
        assert any("median" in text for text in drawn) and sorted(drawn) == sorted(kept)


@pytest.mark.integration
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
    text = text_of("docs/reference.md")
    mentioned = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert {name for name in dir(na.NDArray) if not name.startswith("_")} <= mentioned
    functions = {name for name in na.__all__ if inspect.isroutine(getattr(na, name))}
    summed_up = {name for name in functions if isinstance(getattr(np, name, None), np.ufunc)}
    assert functions - summed_up <= mentioned
    table = text[text.index("## Functions") : text.index("| Module |")]
    assert set(re.findall(r"`(\w+)`", table)) - {"arc"} <= set(na.__all__)


@pytest.mark.integration
@pytest.mark.parametrize("example", ["cells.py", "digits.py", "gpt2.py", "plume.py", "poisson.py"])
def test_an_example_names_a_device_that_is_unknown(example):
    pytest.importorskip("sklearn")
    command = [sys.executable, ROOT / "examples" / example, "--device", "gpu"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "error: unknown device 'gpu'" in done.stderr


@pytest.mark.integration
def test_the_demo_learns_and_agrees_with_numpy(device):
    pytest.importorskip("sklearn")
    printed = run_python(device, str(ROOT / "examples" / "digits.py"), "--device", device)
    assert float(re.search(r"accuracy: ([\d.]+)%", printed)[1]) >= 95
    assert "450 of 450 predictions" in printed


@pytest.mark.integration
def test_the_plume_rises_as_it_does_in_numpy(device, tmp_path):
    picture = tmp_path / "plume.png"
    options = "--size", "48", "--frames", "6", "--device", device, "--output", str(picture)
    printed = run_python(device, str(ROOT / "examples" / "plume.py"), *options)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert float(printed.split("differs by ")[1].split()[0]) < 1e-3


@pytest.mark.integration
def test_every_cell_is_found(device, tmp_path):
    options = "--rows", "4", "--device", device, "--output", str(picture := tmp_path / "cells.png")
    printed = run_python(device, str(ROOT / "examples" / "cells.py"), *options)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert re.search(r"found (\d\d) of \1 cells", printed)


@pytest.mark.integration
def test_the_poisson_problem_is_solved(device, tmp_path):
    options = "--size", "40", "--device", device, "--output", str(picture := tmp_path / "p.png")
    printed = run_python(device, str(ROOT / "examples" / "poisson.py"), *options)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert float(re.search(r"residual: (\S+)", printed)[1]) < 2e-8
