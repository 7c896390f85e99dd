"""The compiled side of the thread pool, which shares out a walker's tasks without the GIL.

Each thread has a worker record. The caller is worker 0, and the others are its *helpers*. The
caller deals every worker a range of chunks and invites it. A worker goes through its own range,
which keeps the same data in the same core from call to call, and then steals what is left of the
others'. So the caller only ever waits for a helper that has accepted, and the job ends even if none
does.
"""

from ..._codegen.target import Function
from .atomics import (
    atomic_load,
    fence,
    increment,
    new_held_lock,
    publish,
    release_lock,
    replace,
    sleep_on,
    wait_for,
    watch,
)
from .memory import call_kernel, stack_allocator, tuple_loader, words_at
from .specs import MAX_OPERANDS, WORKER_BYTES, ServeSpec, ShareSpec
from .target import inlined, kernel

# Offsets in a worker's record. The range has its own cache line, since every thread reads it.
STATE, JOB, ASLEEP, LOCK, NEXT_CHUNK, END_CHUNK = 0, 8, 16, 24, 64, 72
IDLE, INVITED, WORKING = range(3)
CHUNKS_PER_THREAD = 8
WOKEN_BY_EACH = 4  # Waking takes a system call, so helpers pass it on as a tree.

_allocate_arguments = stack_allocator(8 * (MAX_OPERANDS + 2))
_allocate_job = stack_allocator(8 * 4)
_read_four = tuple_loader(4)


@kernel
def _run_chunk(job: int, worker: int, chunk: int) -> None:
    """Call the walker with the worker's number as one more operand."""
    request, tasks, chunks, _ = _read_four(job, 0)
    _, _, count, table = _read_four(request, 0)
    address = _allocate_arguments()
    arguments = words_at(address)
    arguments[0], arguments[1 + count] = table + 16, worker
    for operand in range(count):
        arguments[1 + operand] = words_at(request)[4 + operand]
    start, stop = tasks * chunk // chunks, tasks * (chunk + 1) // chunks
    call_kernel(words_at(table)[0], address, start, stop)


@inlined
def _work(pool: int, job: int, worker: int) -> None:
    threads = words_at(job)[3]
    for other in range(WOKEN_BY_EACH * worker + 1, min(threads, WOKEN_BY_EACH * (worker + 1) + 1)):
        place = pool + other * WORKER_BYTES
        if atomic_load(place + ASLEEP) and replace(place + ASLEEP, 1, 0):
            release_lock(atomic_load(place + LOCK))
    for other in range(worker, worker + threads):
        place = pool + other % threads * WORKER_BYTES
        end = atomic_load(place + END_CHUNK)
        while atomic_load(place + NEXT_CHUNK) < end:
            chunk = increment(place + NEXT_CHUNK)
            if chunk < end:
                _run_chunk(job, worker, chunk)


def build_share(spec: ShareSpec) -> Function:
    @kernel
    def share(request: int, tasks: int, threads: int) -> int:
        """The operands are the pool, a count, a walker's whole table, and so many operands."""
        pool, chunks = words_at(request)[1], min(tasks, threads * CHUNKS_PER_THREAD)
        job = _allocate_job()
        words = words_at(job)
        words[0], words[1], words[2], words[3] = request, tasks, chunks, threads
        first = 0
        while not replace(pool + STATE, IDLE, WORKING):  # Another caller has the pool for now.
            _run_chunk(job, 0, first)
            first += 1
            if first == chunks:
                return 0

        for worker in range(threads):
            place = pool + worker * WORKER_BYTES
            publish(place + NEXT_CHUNK, first + (chunks - first) * worker // threads)
            publish(place + END_CHUNK, first + (chunks - first) * (worker + 1) // threads)
        helpers = range(pool + (threads - 1) * WORKER_BYTES, pool, -WORKER_BYTES)
        for place in helpers:  # Backwards, so that each is invited before the one that wakes it.
            publish(place + JOB, job)
            publish(place + STATE, INVITED)
        fence()  # A helper that is falling asleep sees its invitation, or is seen to be asleep.
        _work(pool, job, 0)
        for place in helpers:
            if atomic_load(place + STATE) != IDLE and not replace(place + STATE, INVITED, IDLE):
                wait_for(place + STATE, IDLE)
        publish(pool + STATE, IDLE)
        return 0

    return share


def build_serve(spec: ServeSpec) -> Function:
    @kernel
    def serve(request: int, worker: int, watchful_rounds: int) -> int:
        """A helper's whole life. The only operand is the pool."""
        pool, lock = words_at(request)[1], new_held_lock()
        place = pool + worker * WORKER_BYTES
        publish(place + LOCK, lock)
        while lock:
            if not watch(place + STATE, INVITED, watchful_rounds):
                replace(place + ASLEEP, 0, 1)
                # Whoever else clears the flag releases the lock, which must then be taken.
                if atomic_load(place + STATE) != INVITED or not replace(place + ASLEEP, 1, 0):
                    sleep_on(lock, -1)
            elif replace(place + STATE, INVITED, WORKING):
                _work(pool, atomic_load(place + JOB), worker)
                publish(place + STATE, IDLE)
        return 0

    return serve
