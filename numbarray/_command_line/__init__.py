"""The commands `info`, `warm` and `clear-cache`."""

import argparse
import sys
from collections.abc import Sequence

from .._runtime import cache_folder
from .._runtime.sizes import format_bytes
from . import info, warm, workload

INTERRUPTED = 130  # As a shell reports an end by Ctrl-C.


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m numbarray", description="Describe this installation, and manage its kernels."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print the versions, the devices and the kernel cache")
    warming = commands.add_parser("warm", help="compile the common kernels ahead of time")
    warming.add_argument(
        "--device",
        nargs="+",
        action="extend",
        help="such as cpu, cuda or cuda:1 (default: cpu, and cuda if it is available)",
    )
    warming.add_argument(
        "--dtypes",
        nargs="+",
        default=workload.USUAL_DTYPES,
        metavar="DTYPE",
        help=f"default: {' '.join(workload.USUAL_DTYPES)}",
    )
    warming.add_argument(
        "--only",
        nargs="+",
        default=list(workload.FAMILIES),
        choices=list(workload.FAMILIES),
        metavar="FAMILY",
        help=f"some of: {', '.join(workload.FAMILIES)}",
    )
    warming.add_argument(
        "-j",
        "--jobs",
        type=_count,
        help=f"processes (default: one for each core, up to {warm.USUAL_JOBS})",
    )
    commands.add_parser("clear-cache", help="remove the compiled kernels")
    return parser


def _clear_cache() -> None:
    if (folder := cache_folder.location()) is None:
        print("There is no kernel cache.")
        return
    found = cache_folder.entries(folder)
    for entry in found:
        entry.path.unlink(missing_ok=True)
    size = format_bytes(sum(entry.nbytes for entry in found))
    print(f"Removed {len(found)} file(s), {size}, from {folder}")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "info":
            print(info.report())
        elif options.command == "warm":
            warm.warm(options.device, options.dtypes, options.only, options.jobs)
        else:
            _clear_cache()
    except (MemoryError, OSError, RuntimeError, TypeError, ValueError) as error:
        notes = "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))
        print(f"python -m numbarray {options.command}: error: {error}{notes}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Run the command again to do the rest.", file=sys.stderr)
        return INTERRUPTED
    return 0
