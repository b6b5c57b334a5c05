"""Where joblib runs independent fits: here, in local worker processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from importlib.util import find_spec
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky import BrokenProcessPool

from bayes_prml.core.progress import announce, watching
from bayes_prml.errors import InputError
from bayes_prml.evaluation.splits import MOST_ROWS_TO_CROSS_VALIDATE
from bayes_prml.resources import working

Result = TypeVar("Result")

# Past these cells, the copies of the table would take much memory.
_CELLS_FOR_PROCESSES, _COLUMNS_FOR_PROCESSES, _MOST_PROCESSES = range(50_000, 2_000_000), 20, 6


def jobs_for(n_rows: int, n_columns: int) -> int:
    """Return the processes for an automatic model's folds, which is one unless a fit outlasts the start of another."""
    if n_rows * n_columns not in _CELLS_FOR_PROCESSES or n_columns < _COLUMNS_FOR_PROCESSES:
        return 1
    with working(memory_mb=1024) as own:
        return min(own.threads, 2 if n_rows > MOST_ROWS_TO_CROSS_VALIDATE else _MOST_PROCESSES)


@contextmanager
def workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[None]:
    """Send every joblib call inside the block to `jobs` local processes, or to the cluster at `scheduler`."""
    if scheduler is None:
        with _local_processes(jobs):
            yield
        return
    if not scheduler.strip():
        raise InputError("--scheduler is empty. Give the address that `dask scheduler` prints.")
    if find_spec("distributed") is None:
        raise InputError(
            '--scheduler needs Dask. Install it with: pip install "dask[distributed]". '
            "To use this machine's cores instead, pass --jobs."
        )
    from bayes_prml.workflows.cluster import connected

    with connected(scheduler) as backend, parallel_config(backend=backend, n_jobs=-1):
        yield


@contextmanager
def _local_processes(jobs: int) -> Iterator[None]:
    try:
        with parallel_config(n_jobs=jobs):
            yield
    except BrokenProcessPool as error:
        raise InputError("A worker process was killed, perhaps for want of memory. Lower --jobs.") from error


@contextmanager
def stage(label: str) -> Iterator[None]:
    """Announce `label`, and put it before whatever the solvers announce inside the block."""
    announce(label)
    outside = copy_context()
    with watching(lambda status: outside.copy().run(announce, f"{label}: {status}")):
        yield


def is_shared(tasks: Sequence[object]) -> bool:
    """Say whether `run_all` would hand these tasks to workers."""
    return len(tasks) > 1 and effective_n_jobs(None) > 1


def run_all(tasks: Sequence[Callable[[], Result]], label: str) -> list[Result]:
    """Return each task's result, in order. A lone task runs here, so that its search gets the workers."""
    results = []
    if not is_shared(tasks):
        for number, task in enumerate(tasks, 1):
            with stage(label if len(tasks) == 1 else f"{label} {number} of {len(tasks)}"):
                results.append(task())
        return results
    announce(f"{label}s: 0 of {len(tasks)} done")
    for result in Parallel(batch_size=1, return_as="generator")(delayed(_alone)(task) for task in tasks):
        results.append(result)
        announce(f"{label}s: {len(results)} of {len(tasks)} done")
    return results


def _alone(task: Callable[[], Result]) -> Result:
    """The other workers are busy with the other tasks, so a task's own search must not spread."""
    with parallel_config(backend="sequential"):
        return task()
