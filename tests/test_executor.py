"""The executor keeps its promises when a worker is noisy, slow or killed."""

import os
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from pkgutil import resolve_name

import pytest

from derive.errors import InternalError
from derive.executor import Executor

EVALUATE = partial(resolve_name, "builtins:eval")


@pytest.mark.parametrize("workers", [0, 1])
def test_results_and_faults_are_the_same_with_no_worker(workers):
    with Executor(EVALUATE, workers) as executor:
        with pytest.raises(InternalError, match="ZeroDivisionError"):
            executor.submit("1/0").result()
        assert executor.submit("6*7").result() == 42


def test_a_browser_starts_no_process(monkeypatch):
    monkeypatch.setattr("derive.executor.HAS_PROCESSES", False)
    with Executor(EVALUATE, 2) as executor:
        assert executor.submit("__import__('os').getpid()").result() == os.getpid()


def test_a_worker_is_silent_and_has_a_fixed_hash_seed(capfd):
    command = [sys.executable, "-c", "print(hash('z'))"]
    expected = int(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "0"}))
    environment = dict(os.environ)
    with Executor(EVALUATE, 1) as executor:
        assert executor.submit("print('noise', flush=True) or hash('z')").result() == expected
    assert capfd.readouterr() == ("", "") and os.environ == environment


@pytest.mark.skipif(sys.platform == "win32", reason="a message is written whole")
def test_a_worker_that_dies_halfway_through_its_reply_costs_one_call():
    half = (
        "import multiprocessing.connection as c, os\n"
        "c.Connection._send_bytes = lambda self, _: (self._send(b'\\0\\0\\1\\0half'), os._exit(1))"
    )
    with Executor(EVALUATE, 1) as executor:
        lost, kept = executor.submit(f"exec({half!r}, {{}})"), executor.submit("1")
        assert isinstance(lost.exception(60), BrokenExecutor)
        assert kept.result() == 1


def test_a_worker_that_never_reads_a_large_call_is_killed():
    with Executor(partial(time.sleep, 600), 1) as executor:
        assert isinstance(executor.submit(bytes(10**7), seconds=0.2).exception(60), TimeoutError)
