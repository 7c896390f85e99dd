"""The two sides of sharing a walker's tasks among threads, without the GIL.

Each thread has a seat, and the caller's is the first. The caller deals every seat a range of
chunks and invites its helper. A thread works through its own range, which keeps the same data in
the same core from call to call, and then through what is left of the others'. So the caller only
ever waits for a helper that has accepted, and the job ends even if none does.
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
from .specs import MAX_OPERANDS, SEAT_BYTES, ServeSpec, ShareSpec
from .target import inlined, kernel

# Offsets in a seat. The range has a cache line of its own, since every thread looks at it.
STATE, JOB, ASLEEP, LOCK, NEXT_CHUNK, END_CHUNK = 0, 8, 16, 24, 64, 72
IDLE, INVITED, WORKING = range(3)
CHUNKS_PER_THREAD = 8
WOKEN_BY_EACH = 4  # Waking takes a system call, so helpers pass it on as a tree.

_allocate_arguments = stack_allocator(8 * (MAX_OPERANDS + 2))
_allocate_job = stack_allocator(8 * 4)
_read_four = tuple_loader(4)


@kernel
def _run_chunk(job: int, seat: int, chunk: int) -> None:
    """Call the walker with the seat's number as one more operand."""
    request, tasks, chunks, _ = _read_four(job, 0)
    _, _, count, table = _read_four(request, 0)
    address = _allocate_arguments()
    arguments = words_at(address)
    arguments[0], arguments[1 + count] = table + 16, seat
    for operand in range(count):
        arguments[1 + operand] = words_at(request)[4 + operand]
    start, stop = tasks * chunk // chunks, tasks * (chunk + 1) // chunks
    call_kernel(words_at(table)[0], address, start, stop)


@inlined
def _work(team: int, job: int, seat: int) -> None:
    threads = words_at(job)[3]
    for other in range(WOKEN_BY_EACH * seat + 1, min(threads, WOKEN_BY_EACH * (seat + 1) + 1)):
        place = team + other * SEAT_BYTES
        if atomic_load(place + ASLEEP) and replace(place + ASLEEP, 1, 0):
            release_lock(atomic_load(place + LOCK))
    for other in range(seat, seat + threads):
        place = team + other % threads * SEAT_BYTES
        end = atomic_load(place + END_CHUNK)
        while atomic_load(place + NEXT_CHUNK) < end:
            chunk = increment(place + NEXT_CHUNK)
            if chunk < end:
                _run_chunk(job, seat, chunk)


def build_share(spec: ShareSpec) -> Function:
    @kernel
    def share(request: int, tasks: int, threads: int) -> int:
        """The operands are the team, a count, a walker's whole table, and so many operands."""
        team, chunks = words_at(request)[1], min(tasks, threads * CHUNKS_PER_THREAD)
        job = _allocate_job()
        words = words_at(job)
        words[0], words[1], words[2], words[3] = request, tasks, chunks, threads
        first = 0
        while not replace(team + STATE, IDLE, WORKING):  # Another caller has the team for now.
            _run_chunk(job, 0, first)
            first += 1
            if first == chunks:
                return 0

        for seat in range(threads):
            place = team + seat * SEAT_BYTES
            publish(place + NEXT_CHUNK, first + (chunks - first) * seat // threads)
            publish(place + END_CHUNK, first + (chunks - first) * (seat + 1) // threads)
        helpers = range(team + (threads - 1) * SEAT_BYTES, team, -SEAT_BYTES)
        for place in helpers:  # Backwards, so that each is invited before the one that wakes it.
            publish(place + JOB, job)
            publish(place + STATE, INVITED)
        fence()  # A helper that is falling asleep sees its invitation, or is seen to be asleep.
        _work(team, job, 0)
        for place in helpers:
            if atomic_load(place + STATE) != IDLE and not replace(place + STATE, INVITED, IDLE):
                wait_for(place + STATE, IDLE)
        publish(team + STATE, IDLE)
        return 0

    return share


def build_serve(spec: ServeSpec) -> Function:
    @kernel
    def serve(request: int, seat: int, watchful_rounds: int) -> int:
        """A helper's whole life. The only operand is the team."""
        team, lock = words_at(request)[1], new_held_lock()
        place = team + seat * SEAT_BYTES
        publish(place + LOCK, lock)
        while lock:
            if not watch(place + STATE, INVITED, watchful_rounds):
                replace(place + ASLEEP, 0, 1)
                # Whoever else clears the flag releases the lock, which must then be taken.
                if atomic_load(place + STATE) != INVITED or not replace(place + ASLEEP, 1, 0):
                    sleep_on(lock, -1)
            elif replace(place + STATE, INVITED, WORKING):
                _work(team, atomic_load(place + JOB), seat)
                publish(place + STATE, IDLE)
        return 0

    return serve
