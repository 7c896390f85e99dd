"""A whole backend from outside the package, which interprets plans with NumPy."""

import itertools
from functools import partial

import numpy as np

import numbarray as na

BLOCK_SPACING = 1 << 40
FOLDS = ("sum", "prod", "max", "min", "any", "all")


def evaluate(expression, inputs):
    values = list(inputs)
    for operation, arguments, dtype in expression.steps:
        operands = [values[number] for number in arguments]
        if operation in FOLDS:
            result = getattr(np, operation)(operands[0], axis=-1, keepdims=True)
        else:
            result = operands[0] if operation == "astype" else getattr(np, operation)(*operands)
        values.append(np.asarray(result).astype(dtype))
    return [values[number] for number in expression.outputs]


class NumpyBackend(na.backends.Backend):
    """Two small devices. Their addresses are made up, so nothing else can read through them."""

    capacity = 1 << 24

    def __init__(self):
        self.blocks = {}
        self._numbers = itertools.count(1)

    def device_count(self):
        return 2

    def memory_info(self, device):
        return self.capacity - sum(map(len, self.blocks.values())), self.capacity

    def allocate(self, device, nbytes):
        if nbytes > self.memory_info(device)[0]:
            raise MemoryError
        number = next(self._numbers)
        self.blocks[number] = bytearray(b"\x55" * nbytes)
        return number * BLOCK_SPACING

    def free(self, device, address):
        del self.blocks[address // BLOCK_SPACING]

    def _view(self, address, dtype, shape, strides=None):
        number, offset = divmod(address, BLOCK_SPACING)
        return np.ndarray(shape, dtype, self.blocks[number], offset, strides)

    def upload(self, device, address, source):
        self._view(address, np.uint8, source.shape)[...] = source

    def download(self, device, target, address):
        target[...] = self._view(address, np.uint8, target.shape)

    def _operand(self, shape, argument, role, dtype, strides):
        if role == "scalar":
            return np.broadcast_to(np.frombuffer(argument, dtype)[0], shape)
        if role == "position":
            return argument + np.tensordot(strides, np.indices(shape), 1)
        return self._view(argument, dtype, shape, strides)

    def elementwise(self, device, plan):
        count, operand = len(plan.expression.outputs), partial(self._operand, plan.loop.shape)

        def launch(*arguments):
            operands = list(map(operand, arguments, plan.roles, plan.dtypes, plan.loop.strides))
            results = evaluate(plan.expression, operands[count:])
            for out, result in zip(operands[:count], results, strict=True):
                out[...] = result

        return launch

    def reduce(self, device, plan):
        kept, reduced = plan.kept, plan.reduced

        def operand(argument, role, dtype, outer, inner):
            view = self._operand(kept.shape + reduced.shape, argument, role, dtype, outer + inner)
            return view.reshape(*kept.shape, -1)

        def launch(out, *addresses):
            layouts = plan.roles, plan.expression.inputs, kept.strides[1:], reduced.strides
            (values,) = evaluate(plan.expression, map(operand, addresses, *layouts))
            total = getattr(np, plan.reducer)(values, axis=-1).astype(plan.epilogue.inputs[0])
            (result,) = evaluate(plan.epilogue, [total, np.float64(plan.divisor)])
            self._view(out, result.dtype, kept.shape, kept.strides[0])[...] = result

        return launch

    def matmul(self, device, plan):
        shapes = (plan.rows, plan.columns), (plan.rows, plan.depth), (plan.depth, plan.columns)

        def operand(address, dtype, shape, outer, inner):
            return self._view(address, dtype, plan.batch.shape + shape, outer + inner)

        def launch(*addresses):
            layouts = plan.dtypes, shapes, plan.batch.strides, plan.strides
            out, left, right = map(operand, addresses, *layouts)
            out[...] = left.astype(out.dtype) @ right.astype(out.dtype)

        return launch


class RowFoldingBackend(NumpyBackend):
    folds_rows = True
    rows = NumpyBackend.elementwise


def register(name="interpreted", backend=NumpyBackend):
    na.backends.register(name, backend)
    return name
