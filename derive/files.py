"""Reading the user's files, and writing ours whole or not at all.

Every write goes through `write_files`, which destroys only bytes that we wrote and nobody has edited.
"""

import contextlib
import hashlib
import itertools
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from derive.errors import InputError

PACKAGE = Path(__file__).parent
# Beside the package in a checkout, and inside it once installed.
_IN_CHECKOUT = (PACKAGE.parent / "templates/html/maths.woff2").is_file()
TEMPLATES = (PACKAGE.parent if _IN_CHECKOUT else PACKAGE) / "templates"
DRAFTS = ".derive-*.part"
"""The names that files have until they are written in full."""
RECORD_NAME = ".derive-written"
KEPT_COPY = re.compile(r".*\.kept-by-derive-\d+(?:\.[^.]*)?")
"""The names that `unused_copy` gives. Such a file is never taken for a problem or a working."""
NAME_BYTES = 255
_ENDING_BYTES = 60

Warn = Callable[[str], object]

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


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fitted(path: str) -> str:
    """`path` with a name that file systems allow. A longer one has a digest in place of its middle."""
    folder, slash, name = path.rpartition("/")
    raw = name.encode(errors="surrogateescape")
    if len(raw) <= NAME_BYTES:
        return path
    middle = f"-{digest(raw)[:12]}-".encode()
    cut = raw[: NAME_BYTES - len(middle) - _ENDING_BYTES] + middle + raw[-_ENDING_BYTES:]
    return folder + slash + cut.decode(errors="ignore")


def output_file(path: Path, inputs: Iterable[Path], kind: str, signature: bytes) -> Path:
    """Where to write a report that the user named. A link is followed.

    Any file that is there must be an earlier such report, whose start matches the pattern `signature`.
    Otherwise the name is a slip, as when a wildcard follows the option.
    """
    if os.path.exists(path):
        if not path.is_file():
            raise InputError("this is not a file", "Give the name of a file to write.", str(path))
        if any(os.path.isfile(each) and path.samefile(each) for each in inputs):
            raise InputError("this is an input, so it is not overwritten", "Choose another name.", str(path))
        with path.open("rb") as file:
            start = file.read(4096)
        if start and not re.search(signature, start):
            hint = "Give the name of a new file straight after the option."
            raise InputError(f"this is not a {kind} that derive wrote, so it is left alone", hint, str(path))
    return Path(os.path.realpath(path)) if os.path.islink(path) else path


def write_files(
    contents: Mapping[Path, bytes],
    is_ours: Callable[[Path, str], bool] = lambda path, digest: False,
    warn: Warn = warnings.warn,
) -> None:
    """Write every file in full before any replaces an earlier one, whose permissions it keeps.

    `is_ours` says whether we wrote a file with that digest. Any other is moved aside, and `warn` is told.
    """
    drafts = {path: path.parent / DRAFTS.replace("*", os.urandom(8).hex()) for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
            with contextlib.suppress(OSError):
                draft.chmod(path.stat().st_mode & 0o666 | 0o200)
        for path, content in contents.items():
            if _would_be_lost(path, content, is_ours):
                copy = path.rename(unused_copy(path))
                warn(f"{path} was edited, or derive did not write it, so it is kept as {copy}")
            drafts[path].replace(path)
            del drafts[path]
    except (OSError, ValueError) as error:
        hint = "Check the folder's permissions and free space, and that no other program has the file open."
        raise InputError(f"cannot write the file: {cause_of(error)}", hint, str(path)) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError, ValueError):
                draft.unlink()


def _would_be_lost(path: Path, content: bytes, is_ours: Callable[[Path, str], bool]) -> bool:
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    try:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:
        return True
    return not (is_ours(path, found) or found == digest(content))


def unused_copy(path: Path) -> Path:
    """A free name beside `path`. It keeps the suffix, so that the same program opens it."""
    names = (fitted(f"{path.stem}.kept-by-derive-{number}{path.suffix}") for number in itertools.count(1))
    return next(copy for copy in map(path.with_name, names) if not os.path.lexists(copy))


class OutputFolder:
    """A folder that we write to outside a build, and so without a build's cache to say what is ours.

    Its record has a line for each file that we wrote: one digest of the name and the content. Lines are only
    added, so a kill or a second command at the same time loses none.
    """

    def __init__(self, folder: Path, warn: Warn = warnings.warn) -> None:
        self._folder, self._warn = folder, warn
        self._written: set[str] = set()
        # A record that cannot be read or written costs only a needless copy.
        with contextlib.suppress(OSError, ValueError):
            self._written.update((folder / RECORD_NAME).read_text("ascii", "replace").split())

    def write(self, contents: Mapping[Path, bytes]) -> None:
        write_files(contents, lambda path, found: self._line(path, found) in self._written, self._warn)
        new = {self._line(path, digest(content)) for path, content in contents.items()} - self._written
        if new:
            self._written |= new
            with contextlib.suppress(OSError), (self._folder / RECORD_NAME).open("a") as record:
                record.writelines(f"{line}\n" for line in sorted(new))

    def _line(self, path: Path, content_digest: str) -> str:
        return digest(ascii((path.relative_to(self._folder).as_posix(), content_digest)).encode())[:32]


def cause_of(error: Exception) -> str:
    """The system's own words, without its error number."""
    return getattr(error, "strerror", None) or str(error)
