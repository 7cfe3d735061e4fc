"""A result as one offline web page, and as the shorter view that a notebook shows."""

from pathlib import Path

import jinja2

from calibrum import hdf5
from calibrum.report.sections import sections
from calibrum.report.verdict import headline
from calibrum.results.file import ResultFile


def write_report(result: ResultFile, path: Path) -> None:
    """Replace `path` with the whole report."""
    page = _render("page.html.jinja", result, pictures=True)
    with hdf5.replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def notebook_view(result: ResultFile) -> str:
    """The verdict and the tables of findings, with no plots."""
    return _render("notebook.html.jinja", result, pictures=False)


def _render(template: str, result: ResultFile, pictures: bool) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("calibrum.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template(template)
    return page.render(headline=headline(result), sections=sections(result, pictures))
