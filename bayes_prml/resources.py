"""Takes over the threads that BLAS was allowed, for the length of a fit or a prediction."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from bayes_prml.core.workers import Workers


class _BlasHold:
    """BLAS's thread count belongs to the process, so the first caller lowers it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._blas: Any = None
        self._limit: Any = None
        self._threads = 1

    def __enter__(self) -> int:
        with self._lock:
            if self._blas is None:
                self._blas = ThreadpoolController().select(user_api="blas")
            if not self._holders:
                # The largest, since another package may have loaded a BLAS that was built without threads.
                allowed = [pool.num_threads for pool in self._blas.lib_controllers]
                self._threads = max(allowed) if allowed else _cores_available()
                self._limit = self._blas.limit(limits=1) if self._threads > 1 else None
                self._release_control()
            self._holders += 1
            return self._threads

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders and self._limit is not None:
                self._limit.restore_original_limits()
                self._release_control()

    def _release_control(self) -> None:
        """Let another thread set the limits next, as the last caller to leave must.

        threadpoolctl ignores every thread but the one that last set them, until that one leaves a `with` block.
        """
        if self._limit is not None:
            with self._blas.limit(limits=None):
                pass


def _cores_available() -> int:
    """Count the threads to use beside a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    asked = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")]
    return min([int(cpu_count()), *(int(count) for count in asked if count.isdigit() and int(count))])


_HOLD = _BlasHold()

# glibc hands large blocks back to the system until it has seen a larger one freed, so each round's temporaries
# would fault their pages in afresh: a fifth of a fit's time. This block is never touched, so it costs nothing.
np.empty(30 * 2**20, dtype=np.uint8)


@contextmanager
def working(memory_mb: float) -> Iterator[Workers]:
    """Yield as many workers as BLAS had threads, which `OMP_NUM_THREADS`, threadpoolctl and joblib all set."""
    with _HOLD as threads, Workers(threads, memory_mb * 2.0**20) as workers:
        yield workers
