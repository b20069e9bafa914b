"""A build's jobs, shared out among the cores."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from functools import partial

from derive.course.make import BuildOutput, make
from derive.course.plan import BuildOptions, Job
from derive.errors import InputError, explained
from derive.executor import Executor
from derive.processes import cores

JOBS_FOR_A_WORKER = 3
"""Each worker imports matplotlib, and its solver imports SymPy. Fewer jobs do not repay that."""


def make_all(
    jobs: Sequence[Job], options: BuildOptions, watching: bool = False
) -> Generator[tuple[Job, BuildOutput], None, None]:
    """Each job as it is done. Closing the generator ends the workers.

    A process that is `watching` has the libraries loaded already, and so does a few jobs sooner itself.
    """
    workers = min(options.workers or min(cores(), len(jobs) // JOBS_FOR_A_WORKER), len(jobs))
    if workers < 2 or (watching and len(jobs) < 8):
        yield from ((job, make(job, options)) for job in jobs)
        return
    with Executor(partial(_maker, options), workers) as executor:
        pending = {executor.submit(job): job for job in jobs}
        for future in as_completed(pending):
            job, error = pending.pop(future), future.exception()
            if isinstance(error, BrokenExecutor):
                hint = "Build again. If memory is short, use fewer workers: --jobs 1"
                error = InputError("the process that was building this file ended early", hint)
            yield job, BuildOutput(error=explained(error, job.source)) if error else future.result()


def _maker(options: BuildOptions) -> Callable[[Job], BuildOutput]:
    return partial(make, options=options)
