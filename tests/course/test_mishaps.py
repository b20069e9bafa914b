"""A kill, a full disk, a read-only folder or a second build loses nothing, and the next build is right."""

import contextlib
import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
COUNT = 5
BUILD = "build c --format json --jobs 2"


@pytest.fixture
def slow(course):
    """Each problem takes a moment, and needs a solver process below its worker."""
    for n in range(1, COUNT + 1):
        course.write(
            f"c/p{n}.toml",
            f'objective = "(x - {n})^4"\nstart = {{ x = 0 }}\n[descent]\nrate = 1e-4\nsteps = 20000',
        )
    return course


def alive_in(folder):
    """Each process that works in this folder, with its command line."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found[int(process.name)] = (process / "cmdline").read_bytes()
    return found


def assert_whole_after_another_build(course):
    course.until(lambda: not alive_in(course.folder))
    for path in course.out.glob("*.json"):
        assert json.loads(path.read_text())["runs"]
    course.run(BUILD)
    points = {name: json.loads(content)["minimum"]["points"] for name, content in course.files().items()}
    assert points == {f"p{n}.json": [{"x": n}] for n in range(1, COUNT + 1)}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_stopped_build_leaves_no_process_and_no_half_file(slow, how):
    build = slow.start(BUILD, start_new_session=True)
    assert build.stdout.readline().startswith("[1/")
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if how == signal.SIGINT else os.kill)(build.pid, how)
    assert build.communicate()[1] == ("" if how == signal.SIGKILL else "interrupted\n")
    assert build.returncode == (-how if how == signal.SIGKILL else 130)
    assert_whole_after_another_build(slow)


def test_a_killed_worker_fails_one_file_only(slow):
    build = slow.start(BUILD)
    build.stdout.readline()
    next(child for child in psutil.Process(build.pid).children() if child.children()).kill()
    stdout, stderr = build.communicate()
    assert build.returncode == 2 and "ended early" in stderr and "Warning" not in stderr
    assert f"{COUNT - 1} built, 1 failed" in stdout
    assert_whole_after_another_build(slow)


def test_two_builds_at_once_take_turns(slow):
    builds = [slow.start(BUILD) for _ in range(2)]
    endings = {build.communicate()[0].splitlines()[-1] for build in builds}
    assert endings == {f"{COUNT} built: out", f"{COUNT} unchanged: out"}
    assert_whole_after_another_build(slow)


@pytest.mark.parametrize("file", ["p.md", "index.html"])
def test_a_kill_while_writing_leaves_no_draft_for_long(course, file):
    course.parabola("p.toml")
    killed = "import os, pathlib\n"
    killed += f"pathlib.Path.replace = lambda a, b: os._exit(9) if b.name == {file!r} else os.replace(a, b)"
    course.run("build p.toml --format md", code=9, before=killed)
    assert any(name.endswith(".part") for name in course.files()) and file not in course.files()
    course.run("build p.toml --format md")
    assert not any(name.endswith(".part") for name in course.files())


@pytest.mark.parametrize("room", [0, 5_000, 30_000])
def test_a_full_disk_loses_nothing(course, room):
    course.parabola("p.toml")
    course.run("build p.toml --format html,json")
    earlier = course.files()
    course.parabola("p.toml", 5)
    full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    assert "free space" in course.run("build p.toml --format html,json", code=2, before=full).stderr
    assert course.files() == earlier
    course.run("build p.toml --format html,json")
    assert json.loads(course.read("p.json"))["minimum"]["points"] == [{"z": 5}]


def test_a_read_only_folder_is_named(course):
    course.parabola("p.toml")
    course.run("build p.toml --format json")
    earlier = course.files()
    course.parabola("p.toml", 5)
    course.folder.chmod(0o755)
    (course.out / ".derive-cache").chmod(0o444)
    course.out.chmod(0o555)
    # Permissions do not bind root, so root becomes somebody else once the code is loaded.
    loaded = "os, click._compat, derive.cli, derive.commands.build, derive.course.build"
    nobody = f"import {loaded}\nif not os.getuid(): os.setuid(65534)"
    assert "permissions" in course.run("build p.toml --format json", code=2, before=nobody).stderr
    assert course.files() == earlier
    course.out.chmod(0o755)


def test_a_damaged_cache_costs_only_a_build(course):
    course.parabola("p.toml")
    course.run("build p.toml --format json")
    course.write("out/.derive-cache", b"not a database" * 100)
    assert "1 built" in course.run("build p.toml --format json").stdout
    assert "1 unchanged" in course.run("build p.toml --format json").stdout


def test_a_reader_that_leaves_changes_no_outcome(course):
    for centre in (1, 2, 3):
        course.parabola(f"c/p{centre}.toml", centre)
    course.write("right.txt", "z_1 = 0.4")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        for line in ("build c --format json --jobs 1", "check c/p2.toml right.txt", "solve c/p1.toml"):
            assert course.run(line, stdout=closed).stderr == ""
    assert len(course.files()) == 3


@pytest.mark.parametrize("line", ["--help", "schema", "solve z^2"])
def test_standard_output_on_a_full_disk_is_an_error(course, line):
    with open("/dev/full", "wb") as full:
        said = course.run(line, code=2, stdout=full).stderr
    assert said.startswith("error:") and "No space" in said and said.count("\n") == 1


def test_a_closed_standard_input_is_named(course):
    assert "closed" in course.run("check z^2 -", code=2, preexec_fn=lambda: os.close(0)).stderr


@pytest.mark.parametrize(
    "line",
    [
        "check p.toml work.txt --gradebook p.toml",
        "check p.toml work.txt --junit work.txt",
        "check p.toml work.txt --gradebook pipe",
        "check p.toml work.txt --gradebook both --junit both",
        "build --junit p.toml work.txt",
        "build p.toml --junit pipe",
        "check p.toml work.txt --gradebook marks.xlsx",
    ],
)
def test_a_named_output_replaces_no_input_and_no_pipe(course, line):
    inputs = [course.parabola("p.toml"), course.write("work.txt", "z_1 = 0.4")]
    before = [path.read_bytes() for path in inputs]
    os.mkfifo(course.folder / "pipe")
    course.run(line, code=2)
    assert [path.read_bytes() for path in inputs] == before
    assert (course.folder / "pipe").is_fifo()


def test_a_gradebook_keeps_its_link_and_stays_private(course):
    course.parabola("p.toml")
    course.write("work.txt", "z_1 = 0.4")
    private = course.write("office/marks.csv", "")
    private.chmod(0o600)
    (course.folder / "marks.csv").symlink_to(private)
    course.run("check p.toml work.txt --gradebook marks.csv")
    assert "correct" in private.read_text() and private.stat().st_mode & 0o777 == 0o600


def test_python_files_in_the_working_folder_are_not_run(course):
    for module in ("random", "signal", "pickle", "loky", "multiprocessing", "sympy"):
        course.write(f"{module}.py", "open('ran', 'w')")
    # As with the installed command, the working folder is not on the path of the command itself.
    done = course.run("solve z^2 --json", before="import sys; sys.path.remove('')")
    assert json.loads(done.stdout)["minimum"]["kind"] == "global"
    assert not (course.folder / "ran").exists()


@pytest.mark.parametrize("closed", [(0,), (0, 1, 2)])
def test_a_build_needs_no_standard_stream(course, closed):
    course.parabola("p.toml")
    course.run("build p.toml --format json", preexec_fn=lambda: [os.close(each) for each in closed])
    assert json.loads(course.read("p.json"))["minimum"]["points"] == [{"z": 2}]


def test_names_that_are_not_unicode_in_a_bare_locale(course):
    course.parabola(os.fsdecode(b"c/caf\xe9.toml"))
    course.write("c/größe.toml", 'objective = "θ^2 +"')
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    for outcome in ("1 built, 1 failed", "1 unchanged, 1 failed"):
        done = course.run("build c --format html --junit j.xml --jobs 2", code=2, env=bare | github)
        assert outcome in done.stdout and "θ^2 +" in done.stderr
    assert 'href="caf%E9.html"' in course.read("index.html")


def test_a_notebooks_plotting_backend_need_not_be_installed(course):
    course.parabola("p.toml")
    course.run("build p.toml --format html", env={"MPLBACKEND": "not-installed"})
    assert "<svg" in course.read("p.html")
