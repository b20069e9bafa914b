"""A build: decide what changed, make it, write it, and keep the record."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from derive import limits
from derive.course.cache import Cache, Entry, digest, file_digest, path_from, tree_digest
from derive.course.index import INDEX_ENTRY, in_counting_order, write_index
from derive.course.plan import Job, Options, find_problems
from derive.course.results import Built, Report, as_fault
from derive.course.roster import Student, read_roster
from derive.course.variants import ROSTER, has_choices, is_the_users, variant_jobs, with_choices
from derive.errors import InputError
from derive.files import PACKAGE, TEMPLATES, read_bytes, write_files

if TYPE_CHECKING:
    from derive.course.make import Made
    from derive.solve.worker import Solver


class Progress:
    """What a build tells whoever is watching it."""

    def waiting(self) -> None:
        """Another build has the output folder."""

    def planned(self, count: int) -> None:
        """So many handouts must be made."""

    def finished(self, built: Built) -> None:
        """One handout is made, unchanged or failed."""


def build_course(
    paths: Sequence[Path], options: Options, progress: Progress | None = None, solver: "Solver | None" = None
) -> Report:
    """A caller that builds again and again keeps a `solver`, and a proof cut short is then not retried."""
    progress = progress or Progress()
    refuse_missing(paths)
    students = read_roster(options.roster) if options.roster else []
    with closing(Cache(options.out, progress.waiting)) as cache:
        return _Build(options, cache, progress, students, solver).run(paths)


def refuse_missing(paths: Sequence[Path]) -> None:
    """A mistyped name should not leave an output folder behind."""
    if not paths:
        raise InputError("there is nothing to build", "Give a problem file, or a folder of them.")
    if not any(map(os.path.lexists, paths)):
        read_bytes(paths[0], limits.PROBLEM_BYTES)


def _folded(name: str) -> str:
    """Names that differ only in case or composition are one file on macOS and Windows."""
    return unicodedata.normalize("NFC", name).casefold()


class _Build:
    def __init__(
        self,
        options: Options,
        cache: Cache,
        progress: Progress,
        students: list[Student],
        solver: "Solver | None",
    ) -> None:
        self.options, self.cache, self.progress, self.out = options, cache, progress, options.out
        own = [options.templates] if options.templates else []
        self.code = tree_digest(PACKAGE, TEMPLATES, *own)
        self.students, self.solver = students, solver
        self._place = lru_cache(None)(partial(path_from, self.out))
        self.earlier: dict[str, list[str]] = {}
        """For each problem file, its entries in the cache when the build began."""
        self.handouts: list[Built] = []
        self.redrawn: Counter[Path] = Counter()
        """For each problem file, how many students' exercises this build has changed."""
        self.has_variants = False
        self.owners: dict[str, tuple[str, str]] = {}
        """For each file in the output folder, the handout and the problem file that it belongs to."""

    def run(self, paths: Sequence[Path]) -> Report:
        problems, named = self._problems(paths), set(paths)
        self._forget_deleted(paths)
        for name, entry in self.cache.entries.items():
            self.earlier.setdefault(entry.source, []).append(name)
            if name != INDEX_ENTRY and (self.out / entry.source).exists():
                self.owners |= dict.fromkeys(map(_folded, entry.files), (name, entry.source))
        jobs = [job for source, name in problems for job in self._stale_jobs(source, name, source in named)]
        if jobs:
            from derive.course.workers import make_all

            self.progress.planned(len(jobs))
            self.cache.sweep([INDEX_ENTRY, *(job.name for job in jobs)])
            with closing(make_all(jobs, self.options, self.solver)) as results:
                for job, made in results:
                    self._keep(job, made)
        self.handouts.sort(key=lambda built: in_counting_order(built.name))
        return Report(self.handouts, write_index(self.cache, self.options, self.code), self._warnings())

    def _warnings(self) -> list[str]:
        warnings = [
            f"{source}: the exercise has changed for {count:,} of the students. If their sheets were handed "
            "out, undo the change and build again before you mark them"
            for source, count in self.redrawn.items()
        ]
        if (self.options.variants or self.students) and not self.has_variants:
            warnings.append("no problem has a [vary] table, so there are no variants")
        return warnings

    def _tell(self, built: Built) -> None:
        self.handouts.append(built)
        self.progress.finished(built)

    def _problems(self, paths: Sequence[Path]) -> list[tuple[Path, str]]:
        written = {file for entry in self.cache.entries.values() for file in entry.files}
        problems: dict[str, tuple[Path, str]] = {}
        for path in paths:
            try:
                if not (found := find_problems(path, self.out)):
                    hint = "A problem file ends in .toml. `derive new` writes one."
                    raise InputError("the folder holds no problem file", hint)
            except InputError as error:
                self._tell(Built(path.name, path, error=as_fault(error, path)))
                continue
            for source, name in found:
                if (place := self._place(source)) not in written or source == path:
                    problems.setdefault(place, (source, name))
        return list(problems.values())

    def _forget_deleted(self, paths: Sequence[Path]) -> None:
        folders = [path.resolve() for path in paths if path.is_dir()]
        for name, entry in list(self.cache.entries.items()):
            if not os.path.lexists(source := self.out / entry.source) and (
                not entry.files or any(map(source.resolve().is_relative_to, folders))
            ):
                self.cache.forget(name)

    def _stale_jobs(self, source: Path, name: str, named: bool) -> list[Job]:
        """In a folder, a file without `[vary]` is built as usual even if variants are asked for."""
        job, place = Job(source, name, b""), self._place(source)
        for failure in [n for n, entry in self._entries_of(place).items() if not entry.files]:
            self.cache.forget(failure)
        try:
            job = replace(job, content=read_bytes(source, limits.PROBLEM_BYTES))
            if (self.options.variants or self.students) and (named or has_choices(job)):
                job, self.has_variants = replace(job, name=f"{name} (variants)"), True
                return self._stale_variants(replace(job, name=name), place)
            self._claim(job, job.wanted(self.options))
            return [] if self._reuse(job) else [job]
        except Exception as error:
            self._fail(job, as_fault(error, source))
            return []

    def _entries_of(self, source: str) -> dict[str, Entry]:
        entries = ((name, self.cache.entries.get(name)) for name in self.earlier.get(source, ()))
        return {name: entry for name, entry in entries if entry and entry.source == source}

    def _stale_variants(self, usual: Job, source: str) -> list[Job]:
        jobs, roster = variant_jobs(usual, self.options, self.students)
        listing = replace(usual, name=usual.name + ROSTER)
        for job in jobs:
            self._claim(job, job.wanted(self.options))
        if roster:
            self._claim(listing, list(roster))
        stale = with_choices([job for job in jobs if not self._reuse(job)], self.options.seed)
        names, earlier = {job.name for job in jobs}, self._entries_of(source)
        # Variants that were handed out are needed for marking, so only a new roster removes them.
        if roster or listing.name not in earlier:
            for name in [name for name, entry in earlier.items() if entry.variant and name not in names]:
                self.cache.forget(name)
        if roster:
            write_files({self.out / file: content for file, content in roster.items()})
            files = {file: digest(content) for file, content in roster.items()}
            self.cache.store(listing.name, Entry(source, recipe=self.code, files=files))
        return stale

    def _claim(self, job: Job, files: list[str]) -> None:
        source = self._place(job.source)
        held = self.cache.entries.get(job.name)
        for file in [*files, *(held.files if held and held.source != source else ())]:
            name, other = self.owners.get(_folded(file), (job.name, source))
            entry = self.cache.entries.get(name)
            gone = entry and entry.files and not any((self.out / each).exists() for each in entry.files)
            if other != source and not gone:
                shown = os.path.relpath(self.out / other)
                hint = "Rename one of them, build their common folder, or choose another folder with --out."
                raise InputError(f"its output {self.out / file} would overwrite that of {shown}", hint)
            if is_the_users(self.out / file):
                hint = "Rename that file, or choose another folder with --out."
                raise InputError(
                    f"its output would overwrite {self.out / file}, which derive did not write", hint
                )
        if held and held.source != source:
            self.cache.forget(job.name)
        self.owners |= dict.fromkeys(map(_folded, files), (job.name, source))

    def _recipe(self, job: Job) -> str:
        variant = (self.options.seed, job.variant, job.student, job.checks_expect) if job.variant else ()
        return digest(ascii((self.code, digest(job.content), variant)).encode())

    def _reuse(self, job: Job) -> bool:
        entry = self.cache.entries.get(job.name)
        if not (
            entry
            and not entry.faults
            and (self.solver or not entry.cut_short)
            and entry.recipe == self._recipe(job)
            and entry.files.keys() >= set(job.wanted(self.options))
            and self.cache.is_current(entry)
            and all(self.cache.is_intact(entry, file) for file in entry.files)
        ):
            return False
        self._tell(replace(self._built(job, entry), unchanged=True))
        return True

    def _fail(self, job: Job, error: InputError) -> None:
        """The files of its last good build stay where they are, and the index stops offering them."""
        source = self._place(job.source)
        earlier = self._entries_of(source).values()
        stale = [self.out / f for each in earlier if job.variant in (None, each.variant) for f in each.files]
        self._tell(Built(job.name, job.source, error=error, stale=stale))
        entry = self.cache.entries.get(job.name, Entry(source, job.variant, job.student))
        if entry.source == source and os.path.lexists(job.source):
            inputs = {source: file_digest(job.source)}
            self.cache.store(job.name, replace(entry, recipe="", inputs=inputs, faults=[str(error)]))

    def _keep(self, job: Job, made: "Made") -> None:
        try:
            if made.error:
                raise made.error
            self._claim(job, list(made.files))
            write_files({self.out / file: content for file, content in made.files.items()})
        except InputError as error:
            self._fail(job, as_fault(error, job.source))
            return
        source = self._place(job.source)
        inputs = {self._place(path): was for path, was in made.data.items()}
        entry = Entry(source, job.variant, job.student, self._recipe(job))
        entry.inputs = {source: digest(job.content), **inputs}
        entry.files = {file: digest(content) for file, content in made.files.items()}
        entry.title, entry.brief, entry.result = made.title, made.brief, made.result
        entry.warnings, entry.faults = made.warnings, [str(fault) for fault in made.wrong]
        entry.cut_short, entry.course, entry.exercise = made.cut_short, made.course, made.exercise
        if earlier := self.cache.entries.get(job.name):
            if earlier.student and earlier.exercise not in ("", entry.exercise):
                self.redrawn[job.source] += 1
            self._settle(earlier, entry)
        self.cache.store(job.name, entry)
        self._tell(replace(self._built(job, entry), wrong=made.wrong, seconds=made.seconds))

    def _built(self, job: Job, entry: Entry) -> Built:
        files = [self.out / file for file in job.wanted(self.options)]
        data = [self.out / path for path in entry.inputs if path != entry.source]
        return Built(job.name, job.source, files, data, warnings=entry.warnings, result=entry.result)

    def _settle(self, earlier: Entry, entry: Entry) -> None:
        """Files in formats that were not asked for this time stay if they are still right, and else go."""
        others = [file for file in earlier.files if file not in entry.files]
        if all(getattr(earlier, key) == getattr(entry, key) for key in ("recipe", "inputs", "cut_short")):
            entry.files |= {f: earlier.files[f] for f in others if self.cache.is_intact(earlier, f)}
            entry.warnings = list(dict.fromkeys([*entry.warnings, *earlier.warnings]))
            if not entry.title:
                entry.title, entry.brief, entry.result = earlier.title, earlier.brief, earlier.result
        else:
            self.cache.remove(earlier, others)
