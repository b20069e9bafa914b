"""A class's submissions, each marked against its own student's variant."""

import glob
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from derive.check.batch import check_files
from derive.check.result import Marked
from derive.course.roster import Student, read_roster, whose
from derive.course.variants import ROSTER
from derive.errors import InputError
from derive.problem.load import load_problem
from derive.problem.model import Problem


class Submissions:
    """The variants are read from the files that a build wrote, as those are what was handed out."""

    def __init__(self, source: Path, roster: Path, out: Path) -> None:
        self.students, self.rosters = read_roster(roster), [roster]
        self._enrolled = self.students
        if not all(
            student.problem and (roster.parent / student.problem).is_file() for student in self.students
        ):
            self.rosters.append(roster := _written_roster(source, out))
            self.students = read_roster(roster)
        for student in self.students:
            if Path(student.problem).name != f"{source.stem}-{student.variant}.toml":
                message = (
                    f"{student.problem or 'an empty cell'} is not variant {student.variant} of {source.name}"
                )
                raise InputError(message, "Give the problem that this roster was built from.", str(roster))
        self.folder = roster.parent
        self.problems: dict[str, Problem] = {}
        """For each file that was marked, the variant that it was marked against."""
        self._seen: Counter[Student] = Counter()

    def check(self, paths: Sequence[Path], done: Callable[[int], object]) -> list[Marked]:
        results = []
        for path in paths:
            student = None
            try:
                student = self._writer(path)
                self._seen[student] += 1
                problem = self.problems[str(path)] = load_problem(self.folder / student.problem)
                marked = check_files(problem, [path])[0]
            except InputError as error:
                marked = Marked(str(path), error=str(error))
            results.append(replace(marked, student=_columns(student)))
            done(1)
        return results

    def _writer(self, path: Path) -> Student:
        try:
            return whose(path, self.students)
        except InputError:
            late = whose(path, self._enrolled)
            if any(late.identity == student.identity for student in self.students):
                raise
            hint = "Build again with this roster. Everyone else keeps their variant."
            raise InputError(f"{late.label} was given no variant", hint, str(path)) from None

    @property
    def warnings(self) -> list[str]:
        groups = {
            "there is no file from": [student for student in self.students if student not in self._seen],
            "there is more than one file from": [
                student for student, count in self._seen.items() if count > 1
            ],
        }
        return [f"{words} {', '.join(each.label for each in who)}" for words, who in groups.items() if who]

    @property
    def absent(self) -> list[dict[str, str]]:
        """The students for whom there was no file."""
        return [_columns(student) for student in self.students if student not in self._seen]


def _columns(student: Student | None) -> dict[str, str]:
    return {key: str(getattr(student, key, "")) for key in ("id", "name", "email", "variant")}


def written_rosters(source: Path, out: Path) -> list[Path]:
    return sorted(out.rglob(glob.escape(f"{source.stem}{ROSTER}.csv")))


def _written_roster(source: Path, out: Path) -> Path:
    name, found = f"{source.stem}{ROSTER}.csv", written_rosters(source, out)
    if len(found) != 1:
        hint = f"Give the {name} that `derive build --roster` wrote as the roster, or its folder as --out."
        raise InputError(f"there is {'more than one' if found else 'no'} {name} here", hint, str(out))
    return found[0]
