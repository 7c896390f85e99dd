"""The driver's calls for a graph that is one chain of kernels.

They go through ctypes, which can pass nodes' descriptions as they lie in memory. Each needs the
graph's context to be current.
"""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import byref, c_size_t, c_uint64, c_void_p
from itertools import repeat

from .._runtime.interrupts import finalizer
from ._library import Library

EDGE_DATA_FROM = 12030  # The first driver whose graphs have programmatic dependent launch.
# A CUgraphEdgeData: from the programmatic port, to the default one, of the programmatic type.
_PROGRAMMATIC_EDGE = bytes([1, 0, 1, 0, 0, 0, 0, 0])


class DriverGraph:
    def __init__(self, driver: Library, index: int, nodes: Sequence[int], overlaps: bool) -> None:
        """`nodes` are the addresses of CUDA_KERNEL_NODE_PARAMS, which `updater` reads again."""
        library, check, count = driver._library, driver.check, len(nodes)
        self._check, self._descriptions = check, nodes
        self._launch = library.cuGraphLaunch
        self._set_parameters = library.cuGraphExecKernelNodeSetParams_v2
        graph, self._executable = c_void_p(), c_void_p()
        # An update names a node of the original graph, so that is kept too.
        self._finalizer = finalizer(_destroy, driver, index, graph, self._executable)
        check(library.cuGraphCreate(byref(graph), 0), "cuGraphCreate")
        self._nodes = handles = (c_void_p * count)()
        add, none = library.cuGraphAddKernelNode_v2, c_size_t(0)
        for number, node in enumerate(nodes):
            if status := add(byref(handles, 8 * number), graph, None, none, c_void_p(node)):
                check(status, "cuGraphAddKernelNode")
        ends, edges = (graph, handles, byref(handles, 8)), c_size_t(count - 1)
        if count > 1 and driver.version >= EDGE_DATA_FROM:
            data = _PROGRAMMATIC_EDGE * (count - 1) if overlaps else None
            check(library.cuGraphAddDependencies_v2(*ends, data, edges), "cuGraphAddDependencies")
        elif count > 1:
            check(library.cuGraphAddDependencies(*ends, edges), "cuGraphAddDependencies")
        status = library.cuGraphInstantiateWithFlags(byref(self._executable), graph, c_uint64(0))
        check(status, "cuGraphInstantiate")

    def launch(self, stream: int) -> None:
        if status := self._launch(self._executable, c_void_p(stream)):
            self._check(status, "cuGraphLaunch")

    def updater(self, numbers: Sequence[int]) -> Callable[[], None]:
        """A function that has these nodes take their descriptions anew."""
        nodes = [c_void_p.from_param(self._nodes[number]) for number in numbers]
        descriptions = [c_void_p.from_param(self._descriptions[number]) for number in numbers]
        set_parameters, check, executable = self._set_parameters, self._check, self._executable

        def update() -> None:
            for status in filter(
                None, map(set_parameters, repeat(executable), nodes, descriptions)
            ):
                check(status, "cuGraphExecKernelNodeSetParams")

        return update


def _destroy(driver: Library, index: int, graph: c_void_p, executable: ctypes.c_void_p) -> None:
    """The driver lets launches that are under way finish."""
    for name, handle in (("cuGraphExecDestroy", executable), ("cuGraphDestroy", graph)):
        if handle.value:
            driver._release(index, name, handle.value, waits=False)
