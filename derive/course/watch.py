"""Build again at each save, and tell the preview."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import watchfiles

from derive.course.build import Progress, build_course
from derive.course.make import make
from derive.course.plan import Job, Options, folders_under
from derive.course.preview import Preview
from derive.course.results import Built, Report, as_fault
from derive.course.variants import is_the_users
from derive.errors import InputError
from derive.solve.worker import Solver

QUIET_MILLISECONDS = 15
"""An editor's save may be several writes."""
_WARM_UP = Job(Path("warm-up.toml"), "warm-up", b'objective = "x^4 - 2x^2"\nstart = { x = 2 }')


class Watcher:
    def __init__(self, paths: Sequence[Path], options: Options, progress: Progress) -> None:
        self.paths, self.options, self.progress = paths, options, progress
        self.inputs = {path.resolve() for path in (*paths, options.roster) if path}

    def run(self, port: int | None, ready: Callable[[str], object]) -> None:
        """Until it is interrupted."""
        with Solver() as solver, Preview(self.options.out, port) as preview:
            # Loading the libraries now makes the first save as quick as the later ones.
            make(_WARM_UP, replace(self.options, formats=("html",), worksheet=False), solver)
            announce: Callable[[str], object] | None = ready
            while True:
                folders, begun = self._folders(), False
                try:
                    # Each folder is watched by itself, as a file's own may hold a whole disk below it.
                    for changes in watchfiles.watch(
                        *folders,
                        watch_filter=lambda _, path: self._matters(Path(path)),
                        step=QUIET_MILLISECONDS,
                        rust_timeout=100,
                        yield_on_timeout=True,
                        recursive=False,
                        ignore_permission_denied=True,
                    ):
                        # The first build comes after the watching has begun, so that no save is missed.
                        if changes or not begun:
                            begun = True
                            self._build(preview, solver)
                            if self._folders() != folders:
                                break
                            if announce:
                                announce(preview.address)
                                announce = None
                except FileNotFoundError:
                    continue

    def _build(self, preview: Preview, solver: Solver) -> None:
        """The page comes first, so that the other formats never delay it."""
        pages = replace(self.options, formats=("html",))
        if pages != self.options:
            preview.show(self._report(pages, Progress(), solver))
        preview.show(self._report(self.options, self.progress, solver))

    def _report(self, options: Options, progress: Progress, solver: Solver) -> Report:
        try:
            report = build_course(self.paths, options, progress, solver)
        except InputError as error:
            report = Report([Built("", self.paths[0], error=as_fault(error, self.paths[0]))])
            progress.finished(report.handouts[0])
        for built in report.handouts:
            faulty = [Path(fault.file) for fault in built.faults]
            self.inputs.update(path.resolve() for path in (built.source, *built.data, *faulty))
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
