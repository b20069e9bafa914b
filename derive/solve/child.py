"""The child process of `worker.Solver`: problems in, solutions out, and gone when its parent is."""

import contextlib
import pickle
import signal
import sys

from derive import limits, processes

GRACE_SECONDS = 2


def _alarm(seconds: int) -> None:
    """Ends even a calculation that never lets the other threads run."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def serve() -> None:
    requests, replies = processes.listen()
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (limits.SOLVE_BYTES, limits.SOLVE_BYTES))

    from derive.errors import InputError
    from derive.solve.search import find_minimum
    from derive.steps.verifier import FalseStep

    for request in requests:
        try:
            problem, seconds = pickle.loads(request)
            _alarm(int(seconds) + GRACE_SECONDS)
            reply = pickle.dumps(find_minimum(problem))
        except (InputError, FalseStep) as error:
            reply = pickle.dumps(error)
        _alarm(0)
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve()
