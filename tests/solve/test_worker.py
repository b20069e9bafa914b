import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil
import pytest

from derive import limits
from derive.errors import InputError, InternalError
from derive.files import read_bytes
from derive.solve.search import find_minimum
from derive.solve.worker import Solver

UNGUARDED = """
import sys, time, psutil
from derive.problem.load import problem_from
from derive.solve.worker import Solver
children = []
for objective in ("x^2", "x^4"):
    with Solver() as solver:
        assert solver.submit(problem_from({"objective": objective})).result().kind == "global"
    children.append({child.pid for child in psutil.Process().children()})
assert children[0] == children[1]
assert not {"sympy", "derive.solve.search"} & set(sys.modules)
print(*children[0], flush=True)
time.sleep(float(sys.argv[1]))
"""


class Instead:
    """Stands in for a problem, and becomes the result of a call when the child unpacks it."""

    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call[0], self.call[1:]


def test_one_solver_serves_many_problems(load):
    problems = [load(text) for text in ("x^4 - 2x^2", "(z - 2)^2", "x^3", "x^4 + y^4 - 4x y")]
    with Solver() as solver:
        pending = [solver.submit(problem) for problem in problems]
        assert [each.result() for each in pending] == list(map(find_minimum, problems))


@pytest.mark.parametrize(
    ("call", "seconds", "key"),
    [
        ((time.sleep, 60), 0.5, "time"),
        ((os._exit, 1), 60, "crash"),
        pytest.param(
            (bytes, limits.SOLVE_BYTES),
            60,
            "crash",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the memory cap"),
        ),
    ],
)
def test_a_lost_child_is_undecided_and_replaced(call, seconds, key, load):
    with Solver(seconds) as solver:
        solution = solver.submit(Instead(*call)).result()
        assert (solution.kind, solution.verdict.key) == ("undecided", f"solve.verdict.{key}")
        solver.seconds = 60
        assert solver.submit(load("x^4")).result().kind == "global"


def test_our_own_errors_reach_the_caller():
    with Solver() as solver:
        with pytest.raises(InputError):
            solver.submit(Instead(read_bytes, Path("no-such-file"), 10)).result()
        with pytest.raises(InternalError, match="ValueError"):
            solver.submit(Instead(int, "one")).result()


def test_an_abandoned_search_does_not_hold_up_the_next(load):
    with Solver(600) as solver:
        solver.submit(Instead(time.sleep, 600))
    with Solver() as solver:
        assert solver.submit(load("x^4")).result().kind == "global"


def test_it_works_inside_a_pool_worker():
    script = f"import sys; sys.argv[1:] = ['0']\n{UNGUARDED}"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(exec, script, {}).exception() is None


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_it_works_in_a_forked_daemon_whose_parent_has_a_worker():
    script = (
        "import derive, multiprocessing\n"
        "def kind(formula): return derive.handout(formula).kind\n"
        "print(kind('x^2'), *multiprocessing.get_context('fork').Pool(1).map(kind, ['x^3']), kind('x^4'))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "global none global\n"


def is_running(pid):
    try:
        # An orphan stays a zombie where nothing reaps it, as in some containers.
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["return", "SIGINT", "SIGKILL"])
def test_no_child_outlives_an_unguarded_script(ending, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED)
    command = [sys.executable, script, "0" if ending == "return" else "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as parent:
        children = parent.stdout.readline().split()
        if ending != "return":
            parent.send_signal(getattr(signal, ending))
    assert children
    for _ in range(200):
        if not any(map(is_running, children)):
            return
        time.sleep(0.05)
    pytest.fail("the child is still running")
