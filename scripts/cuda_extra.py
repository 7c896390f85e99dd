"""Print the extra that suits the NVIDIA driver (cu12 or cu13), or nothing if there is none."""

import ctypes
import sys


def driver_major_version() -> int:
    """The newest CUDA that the driver runs, or 0 without a driver."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    version = ctypes.c_int()
    failed = driver.cuDriverGetVersion(ctypes.byref(version))
    return 0 if failed else version.value // 1000


if __name__ == "__main__":
    major = driver_major_version()
    if major >= 12:
        print("cu12" if major == 12 else "cu13")  # Newer drivers run older toolkits' code.
    elif major:
        print(f"The GPU needs a driver for CUDA 12 or later, not {major}.", file=sys.stderr)
