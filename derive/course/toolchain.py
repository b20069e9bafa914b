"""What shapes every handout in a build: derive, its libraries, the templates and the files they read."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from derive import limits
from derive.course.cache import file_digest
from derive.course.plan import CACHE_NAME
from derive.errors import InputError
from derive.files import PACKAGE, TEMPLATES, digest, read_bytes

_QUOTED_FILE = re.compile(r'"([^"\n]+\.\w+)"')
_LIBRARY = re.compile(
    r"(beautifulsoup4|contourpy|jinja2|markdown_it_py|math_core|matplotlib|mdit_py_plugins|mpmath|numpy"
    r"|python_calamine|sympy|tomli_w|typst)-.*\.dist-info"
)


def toolchain_digest(templates: Path | None) -> str:
    """Only each format's folder of templates counts, as the rest may be anything, even the output."""
    formats = sorted(path.name for path in TEMPLATES.iterdir() if path.is_dir())
    roots = [PACKAGE, TEMPLATES, *(templates / name for name in formats if templates)]
    trees = [
        [(path.removeprefix(str(root)), file_digest(path)) for path in _files_in(root)] for root in roots
    ]
    return digest(ascii((trees, _library_versions(), [*map(file_digest, read_by_typst(templates))])).encode())


def _library_versions() -> list[str]:
    """Such as `sympy-1.14.0.dist-info`. `importlib.metadata` would slow an unchanged build."""
    names: set[str] = set()
    for folder in sys.path:
        with suppress(OSError):
            names.update(filter(_LIBRARY.fullmatch, map(str.lower, os.listdir(folder))))
    return sorted(names)


def read_by_typst(templates: Path | None) -> list[Path]:
    """The files that the author's Typst names, such as a logo. Typst looks from the working folder."""
    found: list[Path] = []
    unread = [(Path(path), Path()) for path in _files_in(templates / "typst")] if templates else []
    while unread:
        script, folder = unread.pop()
        try:
            text = read_bytes(script, limits.PROBLEM_BYTES).decode(errors="replace")
        except InputError:
            continue
        for name in _QUOTED_FILE.findall(text):
            path = Path(os.path.normpath(name.lstrip("/") if name.startswith("/") else folder / name))
            if path not in found and os.path.isfile(path):
                found.append(path)
                unread += [(path, path.parent)] if path.suffix == ".typ" else []
    return found


def _files_in(root: Path) -> Iterator[str]:
    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(set(folders) - {"__pycache__", ".git"})
        seen.add(real)
        # Closing the cache's file, even after only reading it, would release its lock.
        yield from (os.path.join(folder, name) for name in sorted(files) if not name.startswith(CACHE_NAME))
