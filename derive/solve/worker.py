"""The search in a child process, which can be killed at the time limit and starts while the caller works."""

import pickle
import subprocess
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Self

from derive import limits, processes
from derive.problem.model import Problem
from derive.solve.result import Solution
from derive.solve.search import quick_minimum, undecided

MOST_VARIABLES_IN_PROCESS = 16


class Solver:
    """Solves problems in turn. A small quadratic is solved at once, and starts no child."""

    def __init__(self, seconds: float = limits.SOLVE_SECONDS) -> None:
        self.seconds = seconds
        self._child: subprocess.Popen[bytes] | None = None
        self._queue = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                self._child.kill()
        self._queue.shutdown(cancel_futures=True)
        self._discard()

    def submit(self, problem: Problem) -> Future[Solution]:
        if len(problem.variables) <= MOST_VARIABLES_IN_PROCESS and (solution := quick_minimum(problem)):
            done: Future[Solution] = Future()
            done.set_result(solution)
            return done
        self._started()
        return self._queue.submit(self._ask, pickle.dumps((problem, self.seconds), pickle.HIGHEST_PROTOCOL))

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the solver is closed")
            if not self._child:
                self._child = processes.start("derive.solve.child")
            return self._child

    def _ask(self, request: bytes) -> Solution:
        if self._child and self._child.poll() is not None:
            self._discard()
        child, late = self._started(), threading.Event()

        def stop() -> None:
            late.set()
            child.kill()

        timer = threading.Timer(self.seconds, stop)
        timer.daemon = True
        timer.start()
        try:
            reply: Solution | Exception = processes.ask(child, request)
        except processes.DIED:
            self._discard()
            return (
                undecided("verdict.time", seconds=f"{self.seconds:g}")
                if late.is_set()
                else undecided("verdict.crash")
            )
        finally:
            timer.cancel()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _discard(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            processes.end(child)
