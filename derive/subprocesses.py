"""A worker process of the executor, on loky. It never runs the caller's script, and dies with its parent."""

import contextlib
import faulthandler
import functools
import io
import multiprocessing
import multiprocessing.resource_tracker
import multiprocessing.util
import os
import pickle
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import loky
import psutil

from derive.errors import explained
from derive.processes import collect_less_often, silence

GRACE_SECONDS = 2
_WORKER_SETTINGS = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
    # loky would take a worker that has grown for one that leaks, and restart it with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}
_HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_starting = threading.Lock()


class Worker:
    """One process, which takes one call at a time. If it is lost, the next call starts another."""

    def __init__(self, setup: bytes, memory: int | None) -> None:
        self._setup, self._memory = setup, memory
        self._lock, self._closed = threading.Lock(), False
        self._pool: Any = None

    def start(self) -> None:
        with self._lock:
            if not self._closed:
                self._new_pool()

    def call(self, argument: bytes, seconds: float | None) -> Any:
        with self._lock:
            if self._closed:
                raise BrokenExecutor
            try:
                future = self._pool.submit(_call, argument, seconds)
            except (BrokenExecutor, loky.process_executor.ShutdownExecutorError):
                self._new_pool()
                future = self._pool.submit(_call, argument, seconds)
        try:
            return future.result(seconds)
        except TimeoutError:
            with self._lock:
                self._pool.shutdown(kill_workers=True)
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._pool:
                self._pool.shutdown(kill_workers=True)

    def _new_pool(self) -> None:
        with _starting, _clean_environment():
            self._pool = pool = loky.ProcessPoolExecutor(
                1, initializer=_begin, initargs=(os.getpid(),), env=_WORKER_SETTINGS
            )
            with _interrupts_held():
                pool.submit(_prepare, self._setup, self._memory)
                _workers_of(os.getpid()).add(self)
        # While this end is open, loky waits for ever for the rest of a reply whose writer was killed.
        pool._result_queue._writer.close()


@functools.cache
def _workers_of(pid: int) -> weakref.WeakSet[Worker]:
    """The workers to kill when this process exits, before loky and multiprocessing wait for them."""
    workers: weakref.WeakSet[Worker] = weakref.WeakSet()

    def close() -> None:
        for worker in list(workers):
            worker.close()

    # A finaliser runs once, and never in a forked copy. `atexit` would be too late.
    finaliser = multiprocessing.util.Finalize(None, close, exitpriority=100)
    threading._register_atexit(finaliser)  # type: ignore[attr-defined]
    return workers


@contextlib.contextmanager
def _clean_environment() -> Iterator[None]:
    """What loky needs of this process, and what its resource trackers inherit from it."""
    if _HOME not in sys.path:
        sys.path.append(_HOME)
    # A pipe must not take the place of a standard stream that is closed.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    settings = {
        # A student's `random.py` in the working folder must not be imported.
        "PYTHONSAFEPATH": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path))),
        # A killed worker leaves semaphores, which the tracker removes with a warning.
        "PYTHONWARNINGS": "ignore",
    }
    with contextlib.ExitStack() as undo:
        for name, value in settings.items():
            undo.callback(os.environ.update, {name: os.environ[name]} if name in os.environ else {})
            undo.callback(os.environ.pop, name)
            os.environ[name] = value
        if not sys.stdout:
            undo.enter_context(contextlib.redirect_stdout(io.StringIO()))
        if not sys.stderr:
            undo.enter_context(contextlib.redirect_stderr(io.StringIO()))
        # The workers of a `multiprocessing.Pool` may have no children, for fear of orphans. Ours leave none.
        if (current := multiprocessing.current_process()).daemon:
            undo.callback(setattr, current, "daemon", True)
            current.daemon = False
        yield


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the mask, so Ctrl-C cannot make it print a traceback while it starts."""
    with contextlib.ExitStack() as undo:
        if sys.platform != "win32":
            # Starting the tracker would clear the mask.
            multiprocessing.resource_tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


# The rest runs in the worker.
_function: Callable[[], Callable[[Any], Any]]


def _begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    silence(1)
    silence(2)
    collect_less_often()
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(0)


def _prepare(setup: bytes, memory: int | None) -> None:
    global _function
    if memory and sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    # If this fails, each call tries again and so reports the error.
    _function = functools.cache(lambda: pickle.loads(setup)())
    _function()


def _call(argument: bytes, seconds: float | None) -> Any:
    if seconds:
        # With the parent gone, this ends even a calculation that never lets another thread run.
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)
    try:
        return _function()(pickle.loads(argument))
    except MemoryError:
        os._exit(1)
    except BaseException as error:
        raise explained(error) from None
    finally:
        faulthandler.cancel_dump_traceback_later()
