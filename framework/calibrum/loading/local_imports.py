"""The files that a user's Python file imports from its own folder."""

import ast
import contextlib
import importlib
import importlib.util
import sys
from pathlib import Path

_loaded: dict[str, tuple[Path, list[bytes]]] = {}


def local_imports(script: Path) -> list[Path]:
    """A Python file, and the files beside it that it imports, directly or not."""
    files = [script]
    for file in files:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes()))) if file.suffix == ".py" else []
        except (SyntaxError, ValueError):
            continue
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None)
                for name in [module] if module else [alias.name for alias in node.names]:
                    files += [f for f in module_files(script.parent, name) if f not in files]
    return files


def is_ours(module_name: str) -> bool:
    """Whether a module is part of Calibrum."""
    return module_name.partition(".")[0] in ("calibrum", "calibrum_plugins", "calibrum_adapters")


def module_files(folder: Path, module_name: str) -> list[Path]:
    """The code that importing a name would find in a folder."""
    top = module_name.partition(".")[0]
    if not top.isidentifier() or is_ours(top):
        return []
    patterns = [f"{top}.py", f"{top}.*so", f"{top}/**/*.py", f"{top}/**/*.so"]
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def refresh_imports(script: Path) -> list[bytes]:
    """Make the next import of a script's neighbours load them as they are now, from its folder.

    Return the contents of the script and of those neighbours.
    """
    folder, files = script.parent, local_imports(script)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    contents = [file.read_bytes() for file in files]
    tops = {file.relative_to(folder).parts[0].partition(".")[0] for file in files[1:]}
    if any(_loaded.get(top) != (folder, contents[1:]) for top in tops):
        stale = tops & _loaded.keys()
        earlier = {str(_loaded[top][0]) for top in stale} - {str(folder)}
        sys.path.sort(key=lambda entry: entry in earlier)  # Those folders go last.
        for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
            del sys.modules[name]
        for file in files[1:]:
            # Cached bytecode would miss an edit made within a second that keeps the file's size.
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
        importlib.invalidate_caches()
        _loaded.update(dict.fromkeys(tops, (folder, contents[1:])))
    return contents
