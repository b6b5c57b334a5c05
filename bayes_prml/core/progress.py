"""Lets a caller watch long fits without threading a callback through every solver."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


@contextmanager
def watching(listener: Callable[[str], None]) -> Iterator[None]:
    """Send every `announce` made inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(status: str) -> None:
    """Tell the listener, if there is one, how far the work has come."""
    if (listener := _listener.get()) is not None:
        listener(status)
