"""Fusing a generator or an async function: each stretch between two suspensions by itself."""

import inspect
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from .recording import recorder


def _recorded(steps: Any) -> Generator[Any, Any, Any]:
    """What `yield from steps` does, with each step recorded."""
    send, throw = recorder(steps.send), recorder(steps.throw)
    resume, given = send, None
    while True:
        try:
            items = [resume(given)]
        except StopIteration as stop:
            return stop.value
        try:
            resume, given = send, (yield items.pop())  # So this frame keeps no array alive.
        except GeneratorExit:
            recorder(steps.close)()
            raise
        except BaseException as error:
            resume, given = throw, error


@types.coroutine
def _awaited(steps: Any) -> Generator[Any, Any, Any]:
    return (yield from _recorded(steps))


def stepwise(function: Callable[..., Any]) -> Any:
    """A function of the same kind that records, or None for an ordinary function."""

    def generator(*arguments: Any, **options: Any) -> Generator[Any, Any, Any]:
        return (yield from _recorded(function(*arguments, **options)))

    async def coroutine(*arguments: Any, **options: Any) -> Any:
        return await _awaited(function(*arguments, **options))

    async def async_generator(*arguments: Any, **options: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*arguments, **options)
        step = inner.asend(None)
        while True:
            try:
                item = await _awaited(step)
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except GeneratorExit:
                await _awaited(inner.aclose())
                raise
            except BaseException as error:
                step = inner.athrow(error)

    if inspect.isgeneratorfunction(function):
        return generator
    if inspect.isasyncgenfunction(function):
        return async_generator
    return coroutine if inspect.iscoroutinefunction(function) else None
