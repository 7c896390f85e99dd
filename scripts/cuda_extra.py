"""Print the extra that suits the NVIDIA driver and cards (cu12 or cu13), or else nothing."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace


def load(name: str) -> SimpleNamespace:
    """One file of the package, which cannot be imported before its dependencies are installed."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "numbarray" / name)))


def main() -> None:
    driver, cards = load("cuda/_library.py"), load("cuda/_cards.py")
    try:
        library = driver.load_library()
    except RuntimeError:
        return
    try:
        version, found = driver.driver_version(library), cards.installed(library)
        if problem := cards.problem_of_all(found):
            raise RuntimeError(problem)
    except RuntimeError as error:
        print(f"The GPU cannot be used: {error}.", file=sys.stderr)
    else:
        print(cards.extra_for(version, found))


if __name__ == "__main__":
    main()
