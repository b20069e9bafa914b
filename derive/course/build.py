"""One problem file into its output files."""

import json
from collections.abc import Sequence
from pathlib import Path

from derive.files import write_files
from derive.problem.load import load_problem
from derive.report.result import compute
from derive.solve.worker import Solver


def build_one(path: Path, folder: Path, formats: Sequence[str], solver: Solver) -> list[Path]:
    result = compute(load_problem(path), solver)
    files = {f"{path.stem}.json": json.dumps(result.as_json()).encode()} if "json" in formats else {}
    if pages := [each for each in formats if each != "json"]:
        from derive.report.handout import Handout
        from derive.report.render import render

        files |= render(Handout(result).document(), path.stem, pages)
    write_files({folder / name: content for name, content in files.items()})
    return [folder / name for name in files]
