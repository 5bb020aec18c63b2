"""One function over many items, on local processes or a Dask cluster. A failure costs only its own item."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from typing import Any

from stic.cores import allotted_cores
from stic.errors import InputError
from stic.progress import track

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_IDLE_SECONDS = 15  # after which a worker whose parent was killed leaves


class WorkerDied(RuntimeError):
    def __init__(self) -> None:
        super().__init__("its worker process died, perhaps out of memory. Run again with fewer --jobs.")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None

    def attempt[Item, Value](
        self, function: Callable[[Item], Value], items: Sequence[Item], description: str
    ) -> Iterator[tuple[int, Value | Exception]]:
        """Each item's index, with its value or its exception, as they finish."""
        run = self._on_dask if self.scheduler else self._on_processes
        return iter(track(run(function, items), description, len(items)))

    def map[Item, Value](
        self, function: Callable[[Item], Value], items: Sequence[Item], description: str
    ) -> list[Value]:
        """The values in order; the first failure is raised."""
        values = {}
        for index, value in self.attempt(function, items, description):
            if isinstance(value, WorkerDied):
                raise InputError(f"{getattr(items[index], 'name', description)}: {value}")
            if isinstance(value, Exception):
                raise value
            values[index] = value
        return [values[index] for index in range(len(items))]

    def _on_processes[Item](self, function: Callable[[Item], Any], items: Sequence[Item]) -> Iterator[tuple[int, Any]]:
        """An executor a worker, rather than one pool: a pool that loses a worker fails every item in flight."""
        from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

        def spawn() -> Any:
            return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=_ONE_THREAD)

        waiting, retried = deque(range(len(items))), set()
        idle = [spawn() for _ in range(min(self.jobs or allotted_cores(), len(items)))]
        running: dict[Any, tuple[int, Any]] = {}
        try:
            while waiting or running:
                while waiting and idle:
                    executor = idle.pop()
                    try:
                        running[executor.submit(function, items[waiting[0]])] = waiting[0], executor
                        waiting.popleft()
                    except BrokenProcessPool:
                        idle.append(spawn())
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, executor = running.pop(future)
                    idle.append(executor)
                    error = future.exception()
                    if not isinstance(error, BrokenProcessPool):
                        yield index, error or future.result()
                    elif index in retried:
                        yield index, WorkerDied()
                    else:
                        retried.add(index)
                        waiting.appendleft(index)
        finally:
            for executor in idle:
                executor.shutdown()
            for _, executor in running.values():
                executor.shutdown(kill_workers=True)

    def _on_dask[Item](self, function: Callable[[Item], Any], items: Sequence[Item]) -> Iterator[tuple[int, Any]]:
        try:
            from distributed import Client, KilledWorker, as_completed
        except ImportError:
            raise InputError('--scheduler needs Dask. Install the extra: pip install ".[cluster]"') from None
        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except OSError, ValueError:
            raise InputError(f"no Dask scheduler answers at {self.scheduler}. Check that it runs there.") from None
        with client:
            futures = {client.submit(function, item, pure=False): index for index, item in enumerate(items)}
            for future in as_completed(futures, loop=client.loop):
                error = future.exception()
                yield (
                    futures.pop(future),
                    WorkerDied() if isinstance(error, KilledWorker) else error or future.result(),
                )
                future.release()
