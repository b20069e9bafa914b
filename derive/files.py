"""Reading the user's files, and writing ours whole or not at all."""

import contextlib
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from derive.errors import InputError

PACKAGE = Path(__file__).parent
# Beside the package in a checkout, and inside it once installed.
_IN_CHECKOUT = (PACKAGE.parent / "templates/html/maths.woff2").is_file()
TEMPLATES = (PACKAGE.parent if _IN_CHECKOUT else PACKAGE) / "templates"
DRAFTS = ".derive-*.part"
"""The names that files have until they are written in full."""

# The decoder's own warning about stray bytes would precede our message, which says more.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is not a file", "Give the path of a file.", str(path))
        if path.stat().st_size > limit:
            raise InputError(f"the file is larger than the limit of {limit / 1e6:g} MB", file=str(path))
        return path.read_bytes()
    except (OSError, ValueError) as error:
        hint = "Check its name and folder."
        raise InputError(f"cannot read the file: {cause_of(error)}", hint, str(path)) from None


def decode(raw: bytes) -> str:
    """Text with plain line ends, however it was saved."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def output_file(path: Path, inputs: Iterable[Path]) -> Path:
    """Where to write a file that the user named. A link is followed, and an input is never overwritten."""
    if os.path.exists(path):
        if not path.is_file():
            raise InputError("this is not a file", "Give the name of a file to write.", str(path))
        if any(os.path.isfile(each) and path.samefile(each) for each in inputs):
            raise InputError("this is an input, so it is not overwritten", "Choose another name.", str(path))
    return Path(os.path.realpath(path)) if os.path.islink(path) else path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full before any replaces an earlier one, whose permissions it keeps."""
    drafts = {path: path.parent / DRAFTS.replace("*", os.urandom(8).hex()) for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
            with contextlib.suppress(OSError):
                draft.chmod(path.stat().st_mode & 0o666 | 0o200)
        for path in contents:
            drafts[path].replace(path)
            del drafts[path]
    except (OSError, ValueError) as error:
        hint = "Check the folder's permissions and free space, and that no other program has the file open."
        raise InputError(f"cannot write the file: {cause_of(error)}", hint, str(path)) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError, ValueError):
                draft.unlink()


def cause_of(error: Exception) -> str:
    """The system's own words, without its error number."""
    return getattr(error, "strerror", None) or str(error)
