"""The command line's use of Dask: a cluster that outlives the loss of a worker, and work on a table in parts.

Imported only on request.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from operator import add, call
from typing import Any, TypeVar

import dask
import numpy as np
from distributed import Client, KilledWorker
from joblib import ParallelBackendBase

from bayes_prml._version import __version__
from bayes_prml.core.progress import announce
from bayes_prml.errors import InputError
from bayes_prml.estimators.dask_frames import folded, stacked
from bayes_prml.resources import working

Part = TypeVar("Part")
Result = TypeVar("Result")

PATIENCE_SECONDS = 10


class ClusterBackend(ParallelBackendBase):
    """Submits each task whole, data and all, so that the scheduler can run it again elsewhere.

    joblib's own Dask backend scatters the arguments, which die with the worker that holds them, and waits for
    ever on a task that the scheduler has given up.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self.client = client
        self.deserted = False

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        """Count the cluster's threads. Told of only one, joblib would work here instead."""
        return max(2, int(sum(self.client.nthreads().values())))

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None] | None = None) -> Any:
        """Start one task."""
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        """Return a finished task's result, or raise what ended it."""
        return future.result()

    @contextmanager
    def watching_the_workers(self) -> Iterator[None]:
        """Drop the tasks once the cluster has been without workers for too long. Dask would wait for ever."""
        done = threading.Event()

        def watch() -> None:
            last_seen = time.monotonic()
            with suppress(Exception):  # A lost scheduler cancels the tasks by itself.
                while not done.wait(0.5):
                    if self.client.nthreads():
                        last_seen = time.monotonic()
                    elif self.client.futures and time.monotonic() - last_seen > PATIENCE_SECONDS:
                        self.deserted = True
                        _disconnect(self.client)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()


@contextmanager
def connected(address: str) -> Iterator[ClusterBackend]:
    """Connect to a scheduler whose workers can do the work, and explain whatever goes wrong with it."""
    announce(f"Connecting to {address}")
    with _quiet():
        client = _open(address)
        backend = ClusterBackend(client)
        try:
            _require_workers(client, address)
            with backend.watching_the_workers(), client.as_current():
                yield backend
        except KilledWorker as error:
            raise InputError(
                f"The cluster at {address} gave up a fit because each worker that tried it died. "
                "They may need more memory."
            ) from error
        except Exception as error:
            if backend.deserted:
                raise InputError(
                    f"Every worker of the cluster at {address} has gone, and no other came within "
                    f"{PATIENCE_SECONDS} seconds. Start some with: dask worker {address}"
                ) from error
            if isinstance(error, CancelledError) or client.status != "running":
                raise InputError(f"The connection to the Dask scheduler at {address} was lost.") from error
            raise
        finally:
            _disconnect(client)


def add_up(task: Callable[[Part], Result], parts: Sequence[Part]) -> Result:
    """Call `task` on every part, on the cluster if there is one, and add the results there in order."""
    with own_threads():
        found: Result = folded(add, _delayed(task, parts))
    return found


def as_arrays(
    task: Callable[[Part], Mapping[str, np.ndarray]],
    parts: Sequence[Part],
    sizes: Sequence[int],
    layout: Mapping[str, np.ndarray],
) -> dict[str, Any]:
    """Stack, lazily, the arrays that `task` makes of each part: like those of `layout`, with `sizes` rows."""
    return stacked(_delayed(task, parts), [*sizes], layout)


def _delayed(task: Callable[[Part], Any], parts: Sequence[Part]) -> list[Any]:
    shared = dask.delayed(task, traverse=False)
    return [dask.delayed(call)(shared, dask.delayed(part, traverse=False)) for part in parts]


@contextmanager
def own_threads() -> Iterator[None]:
    """Without a cluster, give Dask as many threads as a fit may use."""
    with working(memory_mb=1024) as workers:
        threads = workers.threads
    with dask.config.set(scheduler=dask.config.get("scheduler", "threads"), num_workers=threads):
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    """Drop the client's tracebacks of a lost connection, and its advice to scatter a large table."""
    logging.disable(logging.ERROR)
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _open(address: str) -> Client:
    try:
        return Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from error


def _disconnect(client: Client) -> None:
    """Close the client from within its event loop, which then goes on running.

    Closed from outside, it stops the loop, and a thread that has just asked for a result waits for ever.
    """
    client.sync(client.close)


def _require_workers(client: Client, address: str) -> None:
    def installed() -> str | None:  # Local, so that it travels by value to a worker without this package.
        from importlib import import_module, util

        return import_module("bayes_prml").__version__ if util.find_spec("bayes_prml") else None

    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with: dask worker {address}"
        ) from error
    for worker, version in client.run(installed).items():
        if version != __version__:
            found = "no bayes-prml" if version is None else f"bayes-prml {version}"
            raise InputError(f"The worker at {worker} has {found}. Install version {__version__} there.")
