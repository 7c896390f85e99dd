"""The native loop that replays a trace of `jit`.

A program is a list of records' offsets. A record is a kernel's address, its second and third
arguments, a count, and so many pairs. Each pair gives a word of the frame that is the kernel's
first argument: the number of one of the call's words, and what to add to that.
"""

from ..._codegen.target import Function
from .memory import call_kernel, stack_allocator, tuple_loader, words_at
from .specs import MAX_OPERANDS, ReplaySpec
from .target import kernel


def build(spec: ReplaySpec) -> Function:
    allocate_frame, read_header = stack_allocator(8 * (3 * MAX_OPERANDS + 8)), tuple_loader(4)

    @kernel
    def replay(request: int, start: int, stop: int) -> int:
        """The only operand is the call's words. The first is 0, and the second the program."""
        address, frame_address = words_at(request)[1], allocate_frame()
        bases, frame = words_at(address), words_at(frame_address)
        program = words_at(bases[1])
        for step in range(start, stop):
            record = program[step]
            function, second, third, count = read_header(bases[1], record)
            for word in range(count):
                base, offset = program[record + 4 + 2 * word], program[record + 5 + 2 * word]
                frame[word] = (address if base < 0 else bases[base]) + offset
            call_kernel(function, frame_address, second, third)
        return 0

    return replay
