"""Finding a class's files, and checking them on every core."""

import os
import pickle
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from derive import processes
from derive.check.marking import Marker
from derive.check.result import Marked
from derive.errors import InputError, explained
from derive.files import KEPT_COPY
from derive.problem.model import Problem

FILES_FOR_A_WORKER, FILES_AT_A_TIME = 150, 10
_NOT_WORK = re.compile(r"[.~].*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|.*\.(?:toml|aux|log|bak)|.*~")


class NotChecked(Marked, frozen=True):
    """A working that a fault in derive kept from being marked. Its `error` says so."""


def unmarked(file: object, error: BaseException) -> Marked:
    """The result for a working on which `error` was raised."""
    shown = explained(error, file)
    kind = Marked if isinstance(shown, InputError) else NotChecked
    return kind(str(file), error=str(shown))


def find_workings(paths: Iterable[Path], leave_out: Iterable[Path] = ()) -> list[Path]:
    """Each file once, with folders opened in counting order. Hidden and temporary files are left out."""
    skipped, found = {os.path.realpath(path) for path in leave_out}, []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        inside = []
        for folder, folders, files in os.walk(path):
            home = os.path.realpath(folder)
            for names in (folders, files):
                names[:] = [
                    n
                    for n in names
                    if not (
                        _NOT_WORK.fullmatch(n) or KEPT_COPY.fullmatch(n) or os.path.join(home, n) in skipped
                    )
                ]
            inside += [Path(folder, name) for name in files]
        if not inside:
            raise InputError(
                "this folder holds no workings", "Give a folder of files, or the files.", str(path)
            )
        found += sorted(inside, key=lambda each: re.sub(r"\d+", lambda m: m[0].zfill(12), str(each).lower()))
    return list(dict.fromkeys(found))


def _safely(marker: Marker, path: Path) -> Marked:
    try:
        return marker.check_file(path)
    except Exception as error:
        return unmarked(path, error)


def check_files(
    problem: Problem, paths: Sequence[Path], done: Callable[[int], object] = int, jobs: int | None = None
) -> list[Marked]:
    """The results in the order of `paths`. `done` is told how many more are finished."""
    marker = Marker(problem)
    chunks = [paths[at : at + FILES_AT_A_TIME] for at in range(0, len(paths), FILES_AT_A_TIME)]
    results: dict[int, list[Marked]] = {}
    waiting = iter(range(len(chunks)))
    helpers = min((jobs or processes.cores()) - 1, len(paths) // FILES_FOR_A_WORKER)
    children = [processes.start(__name__) for _ in range(helpers)]

    def feed(number: int) -> None:
        try:
            processes.ask(children[number], sent)
            for at in waiting:
                results[at] = processes.ask(children[number], pickle.dumps(chunks[at]))
                done(len(chunks[at]))
        except Exception:
            # What it left undone is done below, where a fault costs only the file that causes it.
            return

    sent = pickle.dumps(problem) if helpers else b""
    threads = [threading.Thread(target=feed, args=(number,), daemon=True) for number in range(helpers)]
    try:
        for thread in threads:
            thread.start()
        for at in waiting:
            results[at] = [_safely(marker, path) for path in chunks[at]]
            done(len(chunks[at]))
        for thread in threads:
            thread.join()
    finally:
        for child in children:
            processes.end(child)
    return [
        each
        for at, chunk in enumerate(chunks)
        for each in results.get(at) or [_safely(marker, p) for p in chunk]
    ]


def _serve() -> None:
    requests, replies = processes.listen()
    marker = None
    for request in map(pickle.loads, requests):
        pickle.dump(marker and [marker.check_file(path) for path in request], replies)
        replies.flush()
        marker = marker or Marker(request)


if __name__ == "__main__":
    _serve()
