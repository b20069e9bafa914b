"""The one executor, for builds, marking and proofs."""

import pickle
import queue
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from derive.errors import explained

if TYPE_CHECKING:
    from derive.subprocesses import Worker

T = TypeVar("T")
HAS_PROCESSES = sys.platform != "emscripten"


class Executor(Generic[T]):
    """Calls one function many times, in worker processes. A worker that is lost costs only its own call.

    Each worker starts at once and calls `setup`, which does the slow imports and returns the function:

        with Executor(partial(pkgutil.resolve_name, "math:factorial"), workers=2) as executor:
            executor.submit(5, seconds=1).result()  # 120

    A result may raise a `DeriveError`, `TimeoutError`, or `BrokenExecutor` if its worker died or needed more
    than `memory` bytes. With no workers, as in a browser, `submit` makes the call itself and with no limits.
    """

    def __init__(
        self, setup: Callable[[], Callable[[Any], T]], workers: int, memory: int | None = None
    ) -> None:
        self._workers: list[Worker] = []
        if not (workers and HAS_PROCESSES):
            self._function = setup()
            return
        from derive import subprocesses

        # When a worker dies, loky fails every call in its pool. So each has a pool, and a thread to feed it.
        self._threads = ThreadPoolExecutor(workers)
        self._workers = [subprocesses.Worker(pickle.dumps(setup), memory) for _ in range(workers)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        try:
            for worker in self._workers:
                # In a thread, where Ctrl-C cannot leave it half started.
                self._threads.submit(worker.start).result()
                self._idle.put(worker)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill the workers, and drop the calls that are left."""
        if self._workers:
            self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def submit(self, argument: object, seconds: float | None = None) -> Future[T]:
        if self._workers:
            return self._threads.submit(self._call, argument, seconds)
        future: Future[T] = Future()
        try:
            future.set_result(self._function(argument))
        except Exception as error:
            future.set_exception(explained(error))
        return future

    def _call(self, argument: object, seconds: float | None) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(pickle.dumps(argument, pickle.HIGHEST_PROTOCOL), seconds)
        finally:
            self._idle.put(worker)
