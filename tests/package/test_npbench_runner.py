"""`benchmarks.npbench`, on a checkout that has the suite's form and two programs of our own."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
INPUTS = "import numpy as np\ndef initialize(N):\n    return np.linspace(0, 1, N)\n"
PROGRAMS = {
    "smooth": "import numpy as np\ndef kernel(A):\n    A[1:] += np.ones(1)\n    return A * 2\n",
    # Its answer tells which library it has imported.
    "telltale": "import numpy\ndef kernel(A):\n    return A * len(numpy.__name__)\n",
}


def write_checkout(root):
    (root / "bench_info").mkdir()
    for name, source in PROGRAMS.items():
        folder = root / "npbench" / "benchmarks" / name
        folder.mkdir(parents=True)
        (folder / f"{name}.py").write_text(INPUTS)
        (folder / f"{name}_numpy.py").write_text(source)
        info = {"relative_path": name, "module_name": name, "func_name": "kernel"}
        info["parameters"] = {"S": {"N": 50}}
        info["init"] = {"func_name": "initialize", "input_args": ["N"], "output_args": ["A"]}
        info |= {"input_args": ["A"], "array_args": ["A"], "output_args": ["A"]}
        (root / "bench_info" / f"{name}.json").write_text(json.dumps({"benchmark": info}))


def run(*arguments):
    command = [sys.executable, "-m", "benchmarks.npbench", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_a_right_program_is_timed_and_a_wrong_one_reported(tmp_path):
    write_checkout(tmp_path)
    done = run(tmp_path, "--preset", "S", "--peers", "NumPy", "--json", tmp_path / "out.json")
    right, wrong = json.loads((tmp_path / "out.json").read_text())["programs"]
    assert (set(right["seconds"]), right["errors"]) == ({"NumPy", "numbarray"}, {})
    assert list(wrong["seconds"]) == ["NumPy"]
    assert "result 0 differs from NumPy's" in wrong["errors"]["numbarray"]
    assert "1 of 2 programs ran and were right" in done.stdout
    assert done.returncode == 1


def test_with_empty_caches_the_usual_one_is_left_alone(tmp_path, monkeypatch):
    write_checkout(tmp_path)
    monkeypatch.setenv("NUMBARRAY_CACHE_DIR", str(tmp_path / "usual"))
    done = run(tmp_path, "--preset", "S", "--peers", "NumPy", "-k", "smooth", "--empty-caches")
    assert "The median first call of numbarray" in done.stdout
    assert not (tmp_path / "usual").exists()


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    assert "is no checkout of NPBench" in run(tmp_path).stderr
