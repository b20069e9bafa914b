"""Finding and running the templates, ours and the author's."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import nodes

from derive.errors import InputError
from derive.files import TEMPLATES
from derive.report.phrases import as_plain, sentences

# Braces and # are LaTeX's and Typst's own, so their templates use angle brackets.
_ANGLED: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def _refuse_unknown_blocks(environment: jinja2.Environment, path: Path, content: bytes) -> None:
    """Jinja ignores a misspelt block without a word."""
    if b"derive/" not in content:
        return
    template = environment.parse(content.decode(errors="replace"), filename=str(path))
    parent = next((node.template for node in template.find_all(nodes.Extends)), None)
    if isinstance(parent, nodes.Const) and str(parent.value).startswith("derive/"):
        known = environment.get_template(parent.value).blocks
        for block in template.body:
            if isinstance(block, nodes.Block) and block.name not in known:
                hint = f"Its blocks are {', '.join(known)}."
                raise InputError(f"{parent.value} has no block {block.name}", hint, str(path), block.lineno)


class Templates:
    """The templates of one format. An author's own extend ours by the name `derive/<file>`."""

    def __init__(self, folder: str, filters: Mapping[str, Callable[..., Any]]) -> None:
        self.folder, self.filters = folder, filters
        self._environment = lru_cache(4)(self._new_environment)

    def _new_environment(self, overrides: Path | None, _version: object) -> jinja2.Environment:
        ours = jinja2.FileSystemLoader(TEMPLATES / self.folder)
        loader: jinja2.BaseLoader = ours
        kind = jinja2.Environment
        if overrides:
            from jinja2.sandbox import SandboxedEnvironment

            theirs = jinja2.FileSystemLoader(overrides / self.folder)
            loader = jinja2.ChoiceLoader([jinja2.PrefixLoader({"derive": ours}), theirs, ours])
            kind = SandboxedEnvironment
        environment = kind(
            loader=loader,
            autoescape=self.folder == "html",
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            **(_ANGLED if self.folder in ("tex", "typst") else {}),
        )
        environment.filters |= {
            "plain": as_plain,
            "kind": lambda block: type(block).__name__.lower(),
            **self.filters,
        }
        environment.globals["words"] = sentences()
        return environment

    def render(self, file: str, overrides: Path | None = None, **values: Any) -> str:
        try:
            # Jinja never notices a new override of a template that it has loaded already.
            own = (overrides / self.folder).resolve().rglob("*") if overrides else ()
            version = frozenset((path, path.read_bytes()) for path in own if path.is_file())
            environment = self._environment(overrides, version)
            for path, content in version:
                _refuse_unknown_blocks(environment, path, content)
            return environment.get_template(file).render(values)
        except InputError:
            raise
        except Exception as error:
            if not overrides:
                raise
            # If our own template fails too, the author's is not to blame.
            self.render(file, None, **values)
            place = getattr(error, "filename", None) or overrides / self.folder / file
            hint = f'To change one block, extend "derive/{file}" and give only that block.'
            raise InputError(
                f"the template fails: {error}", hint, str(place), getattr(error, "lineno", None)
            ) from None
