"""Import a user's Python file: a local plugin, a model, or a feature function."""

import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

from calibrum.errors import InputError
from calibrum.loading.local_imports import refresh_imports


def import_file(path: Path) -> ModuleType:
    """Run a file as a module, and again if it, or a file beside it that it imports, has changed.

    The module's name depends on the path alone, so a worker that imports the same file can
    receive objects defined in it.
    """
    path = path.resolve()
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    sources = refresh_imports(path)
    name = f"calibrum_local_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if getattr(sys.modules.get(name), "__source__", None) == sources:
        return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        # Cached bytecode would miss an edit made within a second that keeps the file's size.
        exec(compile(sources[0], path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    vars(module)["__source__"] = sources
    return module
