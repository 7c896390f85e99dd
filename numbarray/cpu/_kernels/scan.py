"""The loop kernels for prefix sums (scans), and for `nonzero`."""

from ..._codegen.source import binary_function, scalar_function
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import conversion
from .memory import loader, stack_allocator, storer, tuple_loader, words_at
from .running_steps import serial_name
from .specs import SCAN_LANES, NonzeroSpec, ScanSpec
from .target import TARGET, inlined, kernel


def build(spec: ScanSpec) -> Function:
    result, source = spec.dtypes
    summed, read = dtypes.widened(result), tuple_loader(2)
    load, store = loader(source), storer(result)
    widen = scalar_function(TARGET, conversion(source, result, summed))
    narrow = scalar_function(TARGET, conversion(summed, result))
    name = serial_name(spec.operation, summed) if spec.along else spec.operation
    combine, lane_bytes = binary_function(TARGET, name, summed), summed.itemsize
    allocate_lanes = stack_allocator(SCAN_LANES * lane_bytes)
    get, put = loader(summed, "lanes"), storer(summed, "lanes")
    value_at = inlined(lambda base, offset: widen(load(base, offset)))

    @kernel
    def along_rows(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, 2), read(frame, 4)
        for row in range(rows):
            out, values = bases[0] + row * down[0], bases[1] + row * down[1]
            running = value_at(values, 0)
            store(out, 0, narrow(running))
            for column in range(1, columns):
                running = combine(running, value_at(values, column * across[1]))
                store(out, column * across[0], narrow(running))
        return 0

    @kernel
    def down_columns(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, 2), read(frame, 4)
        lanes = allocate_lanes()
        for row in range(rows):
            out, values = bases[0] + row * down[0], bases[1] + row * down[1]
            for column in range(columns):
                running = value_at(values, column * across[1])
                if row:
                    running = combine(get(lanes, column * lane_bytes), running)
                put(lanes, column * lane_bytes, running)
                store(out, column * across[0], narrow(running))
        return 0

    return along_rows if spec.along else down_columns


def build_nonzero(spec: NonzeroSpec) -> Function:
    load, load_eight, read_operands = loader(dtypes.BOOL), loader(dtypes.UINT64), tuple_loader(3)

    @kernel
    def nonzero(arguments: int, start: int, stop: int) -> int:
        out, mask, count = read_operands(arguments, 1)
        positions, found, position = words_at(out), 0, start
        # Each position is stored and then kept or overwritten: a branch would be mispredicted.
        while found + 8 <= count and position + 8 <= stop:
            if (mask + position) & 7 or load_eight(mask, position):
                for k in range(8):
                    positions[found] = position + k
                    found += load(mask, position + k)
            position += 8
        while found < count and position < stop:
            positions[found] = position
            found += load(mask, position)
            position += 1
        return 0

    return nonzero
