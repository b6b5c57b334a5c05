"""The threads and the memory that one fit or prediction may use."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below these many multiply-adds, waking a thread or starting one costs more than it saves.
_WORTH_A_THREAD = 2e7
_WORTH_A_POOL = 8e7


class Workers:
    """Runs blocks of array work on its own threads, while BLAS is held to one.

    NumPy, SciPy and Numba each bring a thread pool, and pools that take turns spin against each other. How
    work is cut into blocks never depends on the number of threads, so neither does any result.
    """

    def __init__(self, threads: int = 1, memory: float = 2.0**30) -> None:
        self.threads = threads
        self.memory = memory
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def fits(self, n_doubles: float) -> bool:
        """Say whether an array of this size is within the budget."""
        return 8 * n_doubles <= self.memory

    def block_length(self, longest: int, row_length: int) -> int:
        """Return how many rows of doubles a block may have: at most `longest`, and a small share of the budget."""
        return max(1, min(longest, int(self.memory / (8 * 16 * max(1, row_length)))))

    def map(self, task: Callable[[slice], Result], count: int, block: int, cost: float) -> list[Result]:
        """Call `task` on even slices of `range(count)` no longer than `block`; `cost` is in multiply-adds."""
        n_blocks = max(1, -(-count // block))
        if cost >= _WORTH_A_THREAD and count >= 32:
            n_blocks += n_blocks % 2
        slices = [slice(count * i // n_blocks, count * (i + 1) // n_blocks) for i in range(n_blocks)]
        if cost < (_WORTH_A_THREAD if self._pool else _WORTH_A_POOL):
            return [task(part) for part in slices]
        return self.each(task, slices)

    def each(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call `task` on each item. The calling thread works too, so that it notices Ctrl-C within one item."""
        if self.threads == 1 or len(items) == 1:
            return [task(item) for item in items]
        waiting, results = list(enumerate(items))[::-1], {}

        def work() -> None:
            try:
                while True:
                    try:
                        position, part = waiting.pop()
                    except IndexError:
                        return
                    results[position] = task(part)
            finally:
                waiting.clear()

        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.threads - 1)
        others = [self._pool.submit(work) for _ in range(min(self.threads, len(items)) - 1)]
        work()
        for other in others:
            other.result()
        return [results[position] for position in range(len(items))]


class OneBlock(Workers):
    """For work that is already one block of a larger job, and so is not to be cut again."""

    def map(self, task: Callable[[slice], Result], count: int, block: int, cost: float) -> list[Result]:
        return [task(slice(0, count))]
