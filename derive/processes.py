"""Child processes that take pickled requests, and are gone when their parent is.

Each is a fresh interpreter which, unlike multiprocessing's, never runs the caller's script again.
"""

import contextlib
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from derive.errors import DeriveError, explained

_SETTINGS = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
    # What a start-up hook prints must wait in its buffer until `listen` has taken the pipe away.
    "PYTHONUNBUFFERED": "",
}
DIED = (OSError, EOFError, pickle.UnpicklingError)
"""What `ask` raises if the child dies."""


class _LastWords(NamedTuple):
    """The reply of a child that an exception has ended."""

    error: DeriveError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_less_often() -> None:
    """Our trees hold no cycles, so in a process of our own the collector would mostly find nothing."""
    gc.set_threshold(100_000, 20, 20)


def start(module: str) -> subprocess.Popen[bytes]:
    # The caller may have put this copy of the package on `sys.path` by hand.
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    search_path = os.pathsep.join([*filter(None, map(str, sys.path)), home])
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | _SETTINGS | {"PYTHONPATH": search_path},
    )


def ask(child: subprocess.Popen[bytes], request: bytes) -> Any:
    """The child's reply. An exception that ends the child is raised here, as a `DeriveError`."""
    assert child.stdin and child.stdout
    pickle.dump(request, child.stdin)
    child.stdin.flush()
    reply = pickle.load(child.stdout)
    if isinstance(reply, _LastWords):
        child.kill()
        child.wait()
        raise reply.error
    return reply


def end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with contextlib.suppress(OSError):
        child.communicate()


def listen() -> tuple[Iterator[bytes], BinaryIO]:
    """In the child: its requests, and where to write its replies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_less_often()
    incoming, replies = os.fdopen(_taken(0), "rb"), os.fdopen(_taken(1), "wb")
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(incoming, requests), daemon=True).start()
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    sys.excepthook = lambda _kind, error, _trace: _report(error, replies)
    return iter(requests.get, None), replies


def _report(error: BaseException, replies: BinaryIO) -> None:
    # Running out of memory or losing the pipe is no fault of ours, so the child just dies.
    if not isinstance(error, MemoryError | OSError):
        replies.write(pickle.dumps(_LastWords(explained(error))))
        replies.flush()


def silence(descriptor: int) -> None:
    """Point a standard stream at the null device."""
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def _taken(descriptor: int) -> int:
    """A private copy of a standard stream, which no library can then touch.

    A stray print would spoil a reply. On Windows, importing NumPy hangs while a thread reads standard input.
    """
    copy = os.dup(descriptor)
    silence(descriptor)
    return copy


def _read(pipe: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _follow(parent: int) -> None:
    """The pipe stays open if the parent forked before it died, so watch the parent too."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)
