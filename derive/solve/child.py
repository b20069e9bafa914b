"""The child process of `worker.Solver`: problems in, solutions out, and gone when its parent is."""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
import time

from derive import limits

GRACE_SECONDS = 2


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError), open(0, "rb", closefd=False) as pipe:
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)


def _follow(parent: int) -> None:
    """The pipe stays open if the parent forked before it died, so watch the parent too."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def _alarm(seconds: int) -> None:
    """Ends even a calculation that never lets the other threads run."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (limits.SOLVE_BYTES, limits.SOLVE_BYTES))
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()

    from derive.errors import InputError
    from derive.solve.search import find_minimum
    from derive.steps.checker import FalseStep

    while True:
        problem, seconds = pickle.loads(requests.get())
        _alarm(int(seconds) + GRACE_SECONDS)
        try:
            reply = pickle.dumps(find_minimum(problem))
        except (InputError, FalseStep) as error:
            reply = pickle.dumps(error)
        _alarm(0)
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve()
