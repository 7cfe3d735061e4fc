"""Jinja templates for a solver's input, in which numbers keep every digit."""

import codecs
import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from jinja2 import meta

from calibrum import InputError, RunFailed, Values

_FUNCTIONS = ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "radians", "degrees", "pi")
HELPERS: dict[str, Any] = {name: getattr(math, name) for name in _FUNCTIONS}
HELPERS |= {"abs": abs, "min": min, "max": max, "range": range}


def _as_written(value: Any) -> Any:
    """A vector is written as its numbers with spaces between, and a matrix as rows of those."""
    if isinstance(value, np.ndarray):
        rows = np.atleast_2d(value).reshape(-1, value.shape[-1] if value.ndim else 1).tolist()
        return "\n".join(" ".join(map(repr, row)) for row in rows)
    if isinstance(value, complex):
        raise ValueError(f"{value} is not a real number")
    return value


class Template:
    """Text with `{{ name }}` fields. `label` names it in errors."""

    def __init__(self, text: str, label: str) -> None:
        self.text, self.label = text, label
        # Jinja's comment marks are changed, since `{#` occurs in shell scripts.
        environment = jinja2.Environment(
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            newline_sequence="\r\n" if "\r\n" in text else "\n",
            comment_start_string="{##",
            comment_end_string="##}",
            finalize=_as_written,
        )
        environment.globals.clear()
        try:
            self.names = meta.find_undeclared_variables(environment.parse(text))
            """The variables that the text uses."""
            self._compiled = environment.from_string(text, globals=HELPERS)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{label}, line {error.lineno}: {error.message}") from None

    def render(self, values: Values) -> str:
        try:
            return self._compiled.render(values)
        except (jinja2.TemplateError, TypeError) as error:
            raise InputError(f"{self.label}: {error}") from None
        except (ArithmeticError, ValueError) as error:
            raise RunFailed(f"{self.label}: {error}") from None


def from_file(path: Path) -> Template:
    """A template file. Bytes that are not UTF-8 pass through it unchanged."""
    if not path.is_file():
        raise InputError(f"the template {path} is not a file")
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    return Template(text, str(path))


@lru_cache(1024)
def from_word(word: str) -> Template:
    """An argument, or the value of an environment variable."""
    return Template(word, f"'{word}'")


def fill(word: str, values: Values) -> str:
    return from_word(word).render(values) if "{{" in word else word
