"""Build again at each save, and tell the preview."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from derive.course.build import build_course
from derive.course.make import make
from derive.course.owners import is_the_users
from derive.course.plan import BuildOptions, Job, folders_under
from derive.course.preview import Preview
from derive.course.results import Progress, Report
from derive.course.toolchain import read_by_typst
from derive.errors import InputError

QUIET_MILLISECONDS = 15
"""An editor's save may be several writes."""
LONGEST_WAIT_MILLISECONDS = 100
"""For quiet, which a busy file beside the problem may never allow."""
RETRY_SECONDS = 0.2
_WARM_UP = Job(Path("warm-up.toml"), "warm-up", b'objective = "x^4 - 2x^2"\nstart = { x = 2 }')


class Watcher:
    def __init__(self, paths: Sequence[Path], options: BuildOptions, progress: Progress) -> None:
        self.paths, self.options, self.progress = paths, options, progress
        self.inputs = {path.resolve() for path in (*paths, options.roster) if path}

    def run(self, port: int | None, ready: Callable[[str], object]) -> None:
        """Until it is interrupted."""
        with Preview(self.options.out, port) as preview:
            # Loading the libraries now makes the first save as quick as the later ones.
            make(_WARM_UP, replace(self.options, formats=("html",), worksheet=False))
            for count, _ in enumerate(self._saves()):
                self._build(preview)
                if not count:
                    ready(preview.address)

    def _saves(self) -> Iterator[None]:
        """Once at each save. Also whenever the watching begins anew, so that no save is missed."""
        while True:
            try:
                yield from self._saves_in(self._folders())
            except (FileNotFoundError, WatchfilesRustInternalError):
                # A folder has just gone, or a file has a name that is not Unicode.
                yield
                time.sleep(RETRY_SECONDS)
            except UnicodeError:
                raise InputError("cannot watch a folder whose name is not Unicode", "Rename it.") from None
            except OSError as error:
                hint = "Name fewer folders, or set WATCHFILES_FORCE_POLLING=1."
                raise InputError(f"cannot watch for changes: {error}", hint) from None

    def _saves_in(self, folders: set[Path]) -> Iterator[None]:
        # Each folder is watched by itself, as a file's own may hold a whole disk below it.
        batches = watchfiles.watch(
            *folders,
            watch_filter=lambda _, path: Path(path) in folders or self._matters(Path(path)),
            debounce=LONGEST_WAIT_MILLISECONDS,
            step=QUIET_MILLISECONDS,
            rust_timeout=100,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=True,
        )
        for count, changes in enumerate(batches):
            # The system forgets a folder that is removed, though another takes its name, as in a checkout.
            if any(Path(path) in folders for kind, path in changes if kind != watchfiles.Change.modified):
                return
            if changes or not count:
                yield
                if self._folders() != folders:
                    return

    def _build(self, preview: Preview) -> None:
        """The page comes first, so that the other formats never delay it."""
        pages, first = replace(self.options, formats=("html",)), Report()
        if pages != self.options:
            preview.show(first := self._report(pages, Progress()))
        preview.show(last := self._report(self.options, self.progress))
        for warning in first.warnings:
            if warning not in last.warnings:
                self.progress.warned(warning)

    def _report(self, options: BuildOptions, progress: Progress) -> Report:
        try:
            report = build_course(self.paths, options, progress, watching=True)
        except Exception as error:
            report = Report.of_refusal(error, self.paths[0])
            progress.finished(report.handouts[0])
        for built in report.handouts:
            faulty = [Path(fault.file) for fault in built.faults]
            self.inputs.update(path.resolve() for path in (built.source, *built.data, *faulty))
        self.inputs.update(path.resolve() for path in read_by_typst(options.templates))
        return report

    def _folders(self) -> set[Path]:
        roots = [path for path in (*self.paths, self.options.templates) if path and path.is_dir()]
        folders = {folder for root in roots for folder, _ in folders_under(root, self.options.out, None)}
        for path in (*self.inputs, *(path.absolute() for path in self.paths)):
            folders.add(next(folder for folder in path.parents if folder.is_dir()))
        return {folder.resolve() for folder in folders}

    def _matters(self, path: Path) -> bool:
        if any(each.is_relative_to(path) for each in self.inputs):
            return True
        if path.name.startswith("."):
            return False
        if self.options.templates and path.is_relative_to(self.options.templates.resolve()):
            return True
        if path.is_relative_to(self.options.out.resolve()):
            return is_the_users(path)
        inside = any(path.is_relative_to(root.resolve()) for root in self.paths)
        return inside and (path.suffix.lower() == ".toml" or os.path.isdir(path))
