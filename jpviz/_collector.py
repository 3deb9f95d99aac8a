"""Keeping Python's cycle collector out of passes that make many small, lasting objects."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 2_000_000
"""Allocations between collections: a few hundred megabytes of small objects."""

_lock = threading.Lock()
_thresholds: list[tuple[int, int, int]] = []
"""One for each pass that is under way, in any thread. The first is the user's."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Hold off the cycle collector, each run of which would scan all of JAX's objects in vain.

    It still runs now and then, so that cyclic garbage in the user's code cannot fill the memory.
    """
    with _lock:
        first, *others = gc.get_threshold()
        _thresholds.append(gc.get_threshold())
        gc.set_threshold(first and max(first, _RARELY), *others)
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_thresholds.pop())
