"""`calibrum new-plugin`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from calibrum.hookspecs import ROLES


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
