"""Reading the user's files, and writing ours whole or not at all."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from derive.errors import InputError

PACKAGE = Path(__file__).parent
# Beside the package in a checkout, and inside it once installed.
_IN_CHECKOUT = (PACKAGE.parent / "templates/html/maths.woff2").is_file()
TEMPLATES = (PACKAGE.parent if _IN_CHECKOUT else PACKAGE) / "templates"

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
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the file: {cause}", "Check its name and folder.", str(path)) from None


def decode(raw: bytes) -> str:
    """Text with plain line ends, however it was saved."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full before any replaces an earlier one."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        hint = "Check the folder's permissions and free space, or choose another one."
        raise InputError(f"cannot write the file: {error.strerror}", hint, str(path)) from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
