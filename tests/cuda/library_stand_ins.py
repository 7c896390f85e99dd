"""cuFFT, cuSOLVER and cuBLAS on simulated memory, as nvmath-python's bindings have them."""

import itertools
import math
from functools import partial
from types import SimpleNamespace

import numpy as np

from numbarray._runtime.host_memory import transient_view

WORK_BYTES = 4096
_DTYPES = {0: "f", 1: "d", 4: "F", 5: "D", "R": "f", "D": "d", "C": "F", "Z": "D"}


class LibraryError(Exception):
    pass


def _array(address, shape, kind):
    return transient_view(address, tuple(shape), np.dtype(_DTYPES.get(kind, kind)))


def _matrix(address, rows, columns, kind, leading):
    return _array(address, (columns, leading), kind).T[:rows]


class Fourier:
    cuFFTError = LibraryError
    Type = SimpleNamespace(**{x: x for x in ("C2C", "Z2Z", "R2C", "D2Z", "C2R", "Z2D")})

    def __init__(self):
        self.plans, self.work_areas, self._handles = {}, {}, itertools.count(1)
        self.get_version = self.set_stream = self.set_auto_allocation = lambda *_: None
        self.create, self.destroy = self._handles.__next__, self.plans.pop
        self.set_work_area = self.work_areas.__setitem__
        for kind in vars(self.Type):
            setattr(self, f"exec_{kind.lower()}", self._execute)

    def make_plan_many64(self, handle, rank, lengths, embedded, stride, *rest):
        assert rank == len(lengths) <= 3
        self.plans[handle] = lengths, bool(embedded), *rest[-2:]
        return WORK_BYTES

    def _execute(self, handle, source, out, direction=None):
        lengths, is_interleaved, (given, _, wanted), batch = self.plans[handle]
        assert self.work_areas.pop(handle)
        assert source % (16 if given in "DZ" else 8) == 0
        halves, axes = [*lengths[:-1], lengths[-1] // 2 + 1], range(1, 1 + len(lengths))

        def side(address, kind):
            shape = lengths if given == wanted or kind in "RD" else halves
            if is_interleaved:
                return np.moveaxis(_array(address, (*shape, batch), kind), -1, 0)
            return _array(address, (batch, *shape), kind)

        x, y = side(source, given), side(out, wanted)
        if wanted in "RD":
            y[...] = np.fft.irfftn(x, lengths, axes, "forward")
            # cuFFT's answer is undefined for input that is not Hermitian, and it spoils its input.
            again = np.fft.rfftn(y, lengths, axes, "forward")
            assert np.allclose(again, x, atol=1e-4 * math.prod(lengths))
            x[...] = np.nan
        elif direction == 1:
            y[...] = np.fft.ifftn(x, lengths, axes, "forward")
        else:
            y[...] = (np.fft.fftn if direction else np.fft.rfftn)(x, lengths, axes)


def _routine(function):
    """It gets the arguments between the handles and the workspaces, and returns `info`."""

    def routine(self, handle, parameters, *arguments):
        from scipy.linalg import lapack

        def call(name, *operands, **options):
            return lapack.get_lapack_funcs(name, operands[:1])(*operands, **options)

        own = arguments[: function.__code__.co_argcount - 1]
        assert len(arguments) - len(own) == (1 if function.__name__ == "xgetrs" else 5)
        _array(arguments[-1], (), "i")[...] = function(call, *own) or 0

    return routine


class Solver:
    cuSOLVERError = LibraryError

    def __getattr__(self, name):
        if name.endswith("_buffer_size"):
            return lambda *_: (WORK_BYTES, 8) if name.startswith("x") else WORK_BYTES
        return {"get_version": int, "create": int, "create_params": int, "set_stream": max}[name]

    @_routine
    def xpotrf(call, fill, n, kind, a, lda, _):
        x = _matrix(a, n, n, kind, lda)
        x[...], info = call("potrf", x, lower=not fill, clean=False)
        return info

    @_routine
    def xgetrf(call, m, n, kind, a, lda, pivots, _):
        x = _matrix(a, m, n, kind, lda)
        x[...], found, info = call("getrf", x)
        _array(pivots, (min(m, n),), "q")[...] = found + 1
        return info

    @_routine
    def xgetrs(call, transposes, n, columns, kind, a, lda, pivots, _, b, ldb):
        x, order = _matrix(b, n, columns, kind, ldb), _array(pivots, (n,), "q") - 1
        x[...], info = call("getrs", _matrix(a, n, n, kind, lda), order, x, transposes)
        return info

    @_routine
    def xgeqrf(call, m, n, kind, a, lda, tau_kind, tau, _):
        x = _matrix(a, m, n, kind, lda)
        x[...], _array(tau, (min(m, n),), tau_kind)[...], *_ = call("geqrf", x)

    def dorgqr(self, handle, m, n, k, a, lda, tau, work, size, info, kind=1):
        from scipy.linalg import lapack

        x, function = _matrix(a, m, n, kind, lda), lapack.dorgqr if kind == 1 else lapack.zungqr
        x[...], _, _array(info, (), "i")[...] = function(x, _array(tau, (k,), kind))

    def zungqr(self, *arguments):
        self.dorgqr(*arguments, kind=5)

    @_routine
    def xsyevd(call, has_vectors, fill, n, kind, a, lda, real, w, _):
        x = _matrix(a, n, n, kind, lda)
        _array(w, (n,), real)[...], vectors = np.linalg.eigh(x, "LU"[fill])
        x[...] = vectors if has_vectors else np.nan

    @_routine
    def xgesvd(call, job, same, m, n, kind, a, lda, real, s, u_kind, u, ldu, v_kind, vt, ldvt, _):
        assert m >= n
        left, _array(s, (n,), real)[...], right = np.linalg.svd(
            _matrix(a, m, n, kind, lda), job == ord("A")
        )
        if job != ord("N"):
            _matrix(u, *left.shape, u_kind, ldu)[...] = left
            _matrix(vt, n, n, v_kind, ldvt)[...] = right

    @_routine
    def xgeev(call, left, right, n, kind, a, lda, whole, w, l_kind, vl, ldl, r_kind, v, ldv, _):
        *parts, _, vectors, info = call("geev", _matrix(a, n, n, kind, lda))
        _array(w, (n,), whole)[...] = parts[0] + 1j * sum(parts[1:])
        if right:
            _matrix(v, n, n, r_kind, ldv)[...] = vectors
        return info


class Blas:
    cuBLASError = LibraryError

    def __init__(self):
        self.get_property = self.set_stream = lambda *_: None
        self.create = lambda: 1
        for prefix, kind in zip("sdcz", (0, 1, 4, 5), strict=True):
            setattr(self, f"{prefix}trsm", partial(self._trsm, kind))
            setattr(self, f"{prefix}trsv", partial(self._trsv, kind))

    def _trsm(self, kind, handle, side, fill, transposes, unit, m, n, factor, a, lda, b, ldb):
        from scipy.linalg import blas

        order, x = n if side else m, _matrix(b, m, n, kind, ldb)
        operands = _array(factor, (), kind)[()], _matrix(a, order, order, kind, lda), x
        x[...] = blas.get_blas_funcs("trsm", [x])(*operands, side, not fill, transposes, unit)

    def _trsv(self, kind, handle, fill, transposes, unit, n, a, lda, x, step):
        assert step == 1
        one = np.ones(1, _DTYPES[kind])
        self._trsm(kind, handle, 0, fill, transposes, unit, n, 1, one.ctypes.data, a, lda, x, n)


def modules():
    solver = Solver()
    return {"cufft": Fourier(), "cusolverDn": solver, "cusolver": solver, "cublas": Blas()}
