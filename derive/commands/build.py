"""`derive build`."""

from pathlib import Path

import click

from derive.errors import InputError


@click.command("build")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", default="out", type=click.Path(path_type=Path), show_default=True)
@click.option("--format", "formats", default="html,tex,pdf", show_default=True)
def command(paths: tuple[Path, ...], out: Path, formats: str) -> None:
    """Build problem files, or folders of them, into handouts."""
    from derive.course.build import build_one
    from derive.solve.worker import Solver

    failed = False
    with Solver() as solver:
        for root in paths:
            for path in sorted(root.rglob("*.toml")) if root.is_dir() else [root]:
                folder = out / path.parent.relative_to(root) if root.is_dir() else out
                try:
                    build_one(path, folder, formats.split(","), solver)
                except InputError as error:
                    click.echo(f"error: {error}", err=True)
                    failed = True
    raise SystemExit(2 if failed else 0)
