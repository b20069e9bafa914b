"""What the commands do, for scripts and notebooks. `docs/python.md` has examples."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from derive.course.build import Progress
    from derive.course.results import Report

PathLike: TypeAlias = str | os.PathLike[str]


def build(
    *paths: PathLike,
    out: PathLike = "out",
    formats: str | Iterable[str] = "html,tex,pdf",
    worksheet: bool = False,
    variants: int | None = None,
    seed: int = 0,
    roster: PathLike | None = None,
    templates: PathLike | None = None,
    jobs: int | None = None,
    progress: "Progress | None" = None,
) -> "Report":
    """Build problem files, or folders of them. A file that fails is in the report, and raises nothing."""
    from derive.course.build import build_course
    from derive.course.plan import Options, read_formats

    options = Options(
        Path(out),
        read_formats(formats),
        worksheet,
        variants,
        seed,
        Path(roster) if roster else None,
        Path(templates) if templates else None,
        jobs,
    )
    return build_course([Path(path) for path in paths], options, progress)
