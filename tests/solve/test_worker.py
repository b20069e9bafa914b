import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

from derive.errors import InputError
from derive.files import read_bytes
from derive.notation.tree import ONE, TWO
from derive.solve.search import find_minimum
from derive.solve.worker import Solver
from derive.steps.verifier import FalseStep, StepVerifier

UNGUARDED = """
import sys, time
from derive.problem.load import problem_from
from derive.solve.worker import Solver
with Solver() as solver:
    solver.submit(problem_from({"objective": "sum((y_i - a x_i)^2)", "data": {"x": [1], "y": [2]}})).result()
    assert solver._child is None
    kind = solver.submit(problem_from({"objective": "x^4"})).result().kind
    assert "sympy" not in sys.modules
    print(kind, solver._child.pid, flush=True)
    time.sleep(float(sys.argv[1]))
"""


class Instead:
    """Stands in for a problem, and becomes the result of a call when the child unpacks it."""

    variables = range(100)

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
    ("call", "seconds", "key"), [((time.sleep, 60), 0.5, "time"), ((os._exit, 1), 60, "crash")]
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
        with pytest.raises(FalseStep):
            solver.submit(Instead(StepVerifier().fact, ONE, "=", TWO)).result()


def test_it_works_inside_a_pool_worker():
    script = f"import sys; sys.argv[1:] = ['0']\n{UNGUARDED}"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(exec, script, {}).exception() is None


def is_running(pid):
    try:
        os.kill(int(pid), 0)
        # An orphan stays a zombie where nothing reaps it, as in some containers.
        return not Path("/proc").exists() or ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["return", "SIGINT", "SIGKILL"])
def test_no_child_outlives_an_unguarded_script(ending, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED)
    command = [sys.executable, script, "0" if ending == "return" else "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as parent:
        kind, pid = parent.stdout.readline().split()
        if ending != "return":
            parent.send_signal(getattr(signal, ending))
    assert kind == "global"
    for _ in range(200):
        if not is_running(pid):
            return
        time.sleep(0.05)
    pytest.fail("the child is still running")
