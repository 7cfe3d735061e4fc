"""Name a new plugin package, and write its files."""

import keyword
import re
import sys
import unicodedata
from dataclasses import dataclass
from importlib import metadata, resources, util
from pathlib import Path

import jinja2

from calibrum.errors import InputError, suggest
from calibrum.hookspecs import API_VERSION, ROLES
from calibrum.loading.registry import Registry

# The study's script and the package's folders can be imported from the package's own folder.
_NAMES_INSIDE = {"solver", "src", "tests", "pytest"}
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Package:
    """A new package. The distribution and its one plugin share a name."""

    name: str
    role: str

    @property
    def module(self) -> str:
        return self.name.replace("-", "_")

    def files(self) -> dict[str, str]:
        """The text of each file, by its path in the package."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            trim_blocks=True,
        )
        facts = vars(self) | {"module": self.module, "plural": ROLES[self.role], "api": API_VERSION}
        facts["kind"] = templates.get_template(f"kinds/{self.role}.jinja", globals=facts).module
        sources = {
            "pyproject.toml": "pyproject.toml",
            "README.md": "README.md",
            ".gitignore": "gitignore",
            "study.toml": "study.toml",
            f"src/{self.module}/__init__.py": "hooks.py",
            f"tests/test_{self.module}.py": "test.py",
        }
        if self.role != "model":
            sources["solver.py"] = "solver.py"
        files = {
            path: templates.get_template(f"{source}.jinja").render(facts)
            for path, source in sources.items()
        }
        plugin = resources.files(__package__) / "plugins" / f"{self.role}.py"
        files[f"src/{self.module}/{self.role}.py"] = plugin.read_text(encoding="utf-8")
        return files | getattr(facts["kind"], "data", {})


def write_package(folder: Path, kind: str) -> Package:
    """Write a package that is named after its folder; or nothing, if a file is in the way."""
    roles = {word: role for role, plural in ROLES.items() for word in (role, plural)}
    if kind.lower() not in roles:
        raise InputError(f"'{kind}' is not a kind of plugin; {suggest(kind, ROLES)}")
    package = _named(folder.resolve().name, roles[kind.lower()])
    files = {folder / path: text for path, text in package.files().items()}
    for path in files:
        above = [parent for parent in path.parents if not parent.is_dir()]
        if obstacle := next(filter(_is_there, [path, *above]), None):
            raise InputError(f"{obstacle} exists, and nothing is overwritten; choose a new folder")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return package


def _is_there(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _named(wish: str, role: str) -> Package:
    """The nearest name that Python can import, and whose installation would replace nothing."""
    plain = unicodedata.normalize("NFKD", wish).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall("[a-z0-9]+", plain[:_LONGEST_NAME])) or f"my-{role}"
    plugins = Registry().entries(role)
    for name in (stem, f"{stem}-{role}", f"{role}-{stem}"):
        package = Package(name, role)
        if name not in plugins and _is_free(package.module):
            return package
    raise InputError(f"the name '{stem}' is taken by installed packages; choose another folder")


def _is_free(module: str) -> bool:
    if not module.isidentifier() or keyword.iskeyword(module):
        return False
    if module in _NAMES_INSIDE or module in sys.stdlib_module_names:
        return False
    # A folder of this name in the working directory has a spec too, but with no origin.
    spec = util.find_spec(module)
    return not (spec and spec.origin) and not any(metadata.distributions(name=module))
