"""Jobs shared out among worker processes, one for each core."""

import pickle
import queue
import subprocess
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from derive import processes
from derive.course.make import BuildOutput, make
from derive.course.plan import BuildOptions, Job
from derive.errors import InputError, explained

if TYPE_CHECKING:
    from derive.solve.worker import Solver

Results = Generator[tuple[Job, BuildOutput], None, None]


def make_all(jobs: Sequence[Job], options: BuildOptions, solver: "Solver | None" = None) -> Results:
    """Each job as it is done. Closing the generator ends every process.

    A caller that passes a `solver` has the libraries loaded already, and so does a few jobs sooner itself.
    """
    count = min(options.workers or processes.cores(), len(jobs))
    if count > 1 and not (solver and len(jobs) < 8):
        yield from _Pool(jobs, options).run(count)
        return
    from derive.solve.worker import Solver

    with ExitStack() as stack:
        solver = solver or stack.enter_context(Solver())
        yield from ((job, make(job, options, solver)) for job in jobs)


class _Pool:
    def __init__(self, jobs: Sequence[Job], options: BuildOptions) -> None:
        self.jobs, self.options = jobs, options
        self.waiting = iter(jobs)
        self.done: queue.SimpleQueue[tuple[Job, BuildOutput]] = queue.SimpleQueue()
        self.children: list[subprocess.Popen[bytes]] = []
        self.lock = threading.Lock()

    def run(self, count: int) -> Results:
        threads = [threading.Thread(target=self._feed, daemon=True) for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            for _ in self.jobs:
                yield self._next_done()
        finally:
            with self.lock:
                self.waiting = iter(())
                for child in self.children:
                    child.kill()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()

    def _next_done(self) -> tuple[Job, BuildOutput]:
        # A wait with no timeout is deaf to Ctrl-C on Windows.
        while True:
            with suppress(queue.Empty):
                return self.done.get(timeout=0.5)

    def _feed(self) -> None:
        """Keep one worker busy, and replace it if it dies."""
        child = None
        while True:
            try:
                with self.lock:
                    if not (job := next(self.waiting, None)):
                        break
                    if not child:
                        self.children.append(child := processes.start(__name__))
                made = processes.ask(child, pickle.dumps((job, self.options)))
            except Exception as error:
                assert job
                hint = "Build again. If memory is short, use fewer workers: --jobs 1"
                died = InputError("the process that was building this file ended early", hint)
                made = BuildOutput(
                    error=explained(died if isinstance(error, processes.DIED) else error, job.source)
                )
                if child:
                    processes.end(child)
                child = None
            self.done.put((job, made))
        if child:
            processes.end(child)


def _serve() -> None:
    requests, replies = processes.listen()

    from derive.solve.worker import Solver

    with Solver() as solver:
        for request in requests:
            job, options = pickle.loads(request)
            pickle.dump(make(job, options, solver), replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
