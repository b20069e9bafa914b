import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

PARABOLA = 'objective = "y = (z - {})^2"\nstart = {{ z = 0 }}\n[descent]\nsteps = 3\n'


class Course:
    """A folder in which the real command is run."""

    def __init__(self, folder):
        self.folder, self.out, self.started = folder, folder / "out", []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def parabola(self, name, centre=2):
        return self.write(name, PARABOLA.format(centre))

    def read(self, name):
        return (self.out / name).read_text("utf-8")

    def files(self):
        found = (path for path in self.out.rglob("*") if path.is_file() and ".derive-cache" not in path.name)
        return {path.relative_to(self.out).as_posix(): path.read_bytes() for path in found}

    def start(self, line, env=None, before="", **options):
        """`before` is Python that runs first in the command's own process."""
        outside_ci = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
        program = ["-c", f"{before}\nfrom derive.cli import main\nmain()"] if before else ["-m", "derive"]
        process = subprocess.Popen(
            [sys.executable, *program, *line.split()],
            cwd=self.folder,
            env=outside_ci | (env or {}),
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        self.started.append(process)
        return process

    def run(self, line, code=0, **options):
        process = self.start(line, **options)
        stdout, stderr = process.communicate(timeout=300)
        assert process.returncode == code, stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(line, code, stdout, stderr)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return found


@pytest.fixture
def course(tmp_path):
    folder = Course(tmp_path)
    yield folder
    for process in folder.started:
        if process.poll() is None:
            process.kill()
            process.communicate()


@pytest.fixture
def here(course, monkeypatch):
    """The course, as the working folder of calls in this process."""
    monkeypatch.chdir(course.folder)
    return course


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser.new_page()


@pytest.fixture
def docs():
    return Path(__file__).parents[2] / "docs"
