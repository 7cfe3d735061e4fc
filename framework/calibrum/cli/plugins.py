"""The commands about plugins: `calibrum plugins`, `new-plugin` and `schema`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from calibrum.errors import InputError
from calibrum.hookspecs import ROLES

LocalFiles = Annotated[
    list[Path] | None, typer.Option("--file", help="Include the plugins of this local file.")
]


def plugins(
    name: Annotated[
        str | None, typer.Argument(help="Show the options of the plugins with this name.")
    ] = None,
    files: LocalFiles = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the plugins with their options, as JSON.")
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference of every key and option.")
    ] = False,
) -> None:
    """List the installed plugins, or show the options of one."""
    from calibrum.loading.registry import Registry
    from calibrum.manual import catalogue

    if markdown and (name or as_json):
        raise InputError("--markdown prints the whole reference; give it no name and no --json")
    registry = Registry(files or [])
    if markdown:
        from calibrum.manual.reference import reference

        print(reference(registry))
    elif as_json:
        print(json.dumps(catalogue.as_tree(registry, name), indent=2))
    else:
        print(catalogue.manual(registry, name) if name else catalogue.listing(registry))


def new_plugin(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to write it. It also names the package.")
    ],
    kind: Annotated[str, typer.Option(help=f"One of: {', '.join(ROLES)}.")],
) -> None:
    """Write an installable package with a working plugin, its tests, and a study that uses it."""
    from calibrum.scaffold.package import write_package

    package = write_package(folder, kind)
    print(f"Wrote the package {package.name}, with a {package.role} of that name. Next:\n")
    print(f"  cd {shlex.quote(str(folder.absolute()))}")
    print("  pip install -e '.[test]'\n  pytest\n  calibrum run study.toml\n")
    print(f"Then put your own {package.role} in src/{package.module}/{package.role}.py.")


def schema(files: LocalFiles = None) -> None:
    """Print a JSON Schema of study files, with which an editor completes and checks them.

    Save it as study.schema.json, and begin the study with the line: #:schema ./study.schema.json
    """
    from calibrum.loading.registry import Registry
    from calibrum.manual.schema import study_schema

    print(json.dumps(study_schema(Registry(files or [])), indent=2))
