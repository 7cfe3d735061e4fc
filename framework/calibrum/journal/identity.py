"""Fingerprints of a solver: equal only if stored runs still hold."""

import copyreg
import hashlib
import io
import logging
import re
import secrets
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from calibrum.errors import InputError
from calibrum.loading.local_imports import is_ours, local_imports, module_files
from calibrum.loading.options import Options
from calibrum.models.model import Model

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_STATELESS = (io.IOBase, logging.Logger, type(threading.Lock()), type(threading.RLock()))
_IGNORED = re.compile(r"__pycache__|\.git|\.DS_Store|Thumbs\.db|\.nfs\w+|\..*\.sw[a-p]|\.?#.*|.*~")
"""What editors, file managers and file systems leave in a folder, and no solver reads."""


class Identity:
    """A digest of each part of a model's identity, and a watch on the files among them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._files: dict[Path, tuple[tuple[int, int], str]] = {}
        self._folders: dict[Path, tuple[tuple[int, int], list[Path]]] = {}
        self._seen: dict[int, tuple[Any, str]] = {}
        self.parts: dict[str, str] = {}
        for label, part in model.identity().items():
            if part is not None:
                self._add(label, part)
        self.solver = _hash(sorted(self.parts.items()))
        self.reading = self._digest(model.reading())

    def facts(self) -> dict[str, Any]:
        """What the journal records of the model, to tell later which runs hold."""
        digests = {"solver": self.solver, "parts": self.parts, "reading": self.reading}
        return digests | {"patterns": self.model.read_patterns(), "timeout": self.model.timeout}

    def changed_file(self) -> Path | None:
        """A file that has changed, come or gone since it was fingerprinted."""
        for path, (stamp, digest) in list(self._files.items()):
            if not path.exists() or (_stamp(path) != stamp and self._file(path) != digest):
                return path
        for path, (stamp, entries) in self._folders.items():
            if path.is_dir() and _stamp(path) != stamp and (new := {*_entries(path)} - {*entries}):
                return min(new)
        return None

    def _add(self, label: str, part: Any) -> None:
        if isinstance(part, Path) and part.is_absolute() and part.exists():
            if not _IGNORED.fullmatch(part.name):
                self.parts[label] = self._contents(part)
        elif isinstance(part, list | tuple) and any(isinstance(item, Path) for item in part):
            for index, item in enumerate(part):
                self._add(f"{label}[{index}]", item)
        elif isinstance(part, Mapping) and any(isinstance(item, Path) for item in part.values()):
            for name, item in part.items():
                self._add(f"{label} {name}", item)
        else:
            self.parts[label] = self._digest(part)
            # Code that is installed is known by name alone, but for the model's own package.
            if isinstance(part, type | FunctionType) and not is_ours(part.__module__):
                module = sys.modules.get(part.__module__)
                if (file := _file_of(module)) and not is_local(module):
                    named = file.parent if file.name == "__init__.py" else file
                    root = named.parents[part.__module__.count(".")]
                    files = module_files(root, part.__module__) or [file]
                    self.parts[label] += _hash([self._file(one) for one in files])

    def _contents(self, path: Path) -> str:
        if path.is_dir():
            _, entries = self._folders[path] = _stamp(path), _entries(path)
            loops = [e for e in entries if e.is_symlink() and path.is_relative_to(e.resolve())]
            return _hash([(e.name, self._contents(e)) for e in entries if e not in loops])
        files = local_imports(path) if path.suffix == ".py" else [path]
        return _hash([self._file(file) for file in files if file.is_file()])

    def _file(self, path: Path) -> str:
        try:
            stamp = _stamp(path)
            if path not in self._files or self._files[path][0] != stamp:
                with path.open("rb") as file:
                    self._files[path] = stamp, hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        return self._files[path][1]

    def _digest(self, value: Any) -> str:
        if isinstance(value, str | bytes | int | float | complex | Path | None):
            return repr(value) if isinstance(value, int | float) else _hash(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _hash((value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            try:
                digests = [self._digest(part) for part in self._pieces(value)]
            except InputError:
                raise
            except Exception:
                digests = [secrets.token_hex()]  # What cannot be seen may have changed.
            unordered = isinstance(value, set | frozenset)
            self._seen[id(value)] = value, _hash(sorted(digests) if unordered else digests)
        return self._seen[id(value)][1]

    def _pieces(self, value: Any) -> Iterator[Any]:
        """What an object consists of. Local code is followed; installed code is only named."""
        if isinstance(value, list | tuple | set | frozenset):
            yield from value
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, Options):
            yield from (type(value), dict(value))
        elif isinstance(value, ModuleType):
            file = _file_of(value)
            yield self._contents(file) if file and is_local(value) else value.__name__
            if is_local(value):
                yield from (part for part in vars(value).values() if isinstance(part, np.ndarray))
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield value.__qualname__
            for base in value.__mro__:
                if is_local(sys.modules.get(base.__module__)):
                    yield {name: v for name, v in vars(base).items() if _is_member(name, v)}
        elif isinstance(value, property | cached_property):
            yield value.fget if isinstance(value, property) else value.func
        elif hasattr(value, "__wrapped__"):
            yield value.__wrapped__
        elif not isinstance(value, _STATELESS):
            yield from _state(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        module = sys.modules.get(function.__module__)
        cells = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
        yield cells
        if module and not is_local(module):
            yield function.__qualname__
            return
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        names = sorted(_names(function.__code__))
        used = _pick(function.__globals__, names)
        yield used
        # A module that is loaded may differ from its file.
        modules = [m for m in [*cells, *used.values()] if isinstance(m, ModuleType)]
        yield [_pick(vars(m), names) for m in modules if is_local(m)]
        # The function may import a neighbour only when it is called.
        if file := _file_of(module):
            yield [
                self._contents(found) for name in names for found in module_files(file.parent, name)
            ]


def _state(value: Any) -> Iterator[Any]:
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    parts = [reduced] if isinstance(reduced, str) else reduced
    return (list(part) if isinstance(part, Iterator) else part for part in parts)


def _pick(namespace: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _is_member(name: str, value: Any) -> bool:
    bookkeeping = name.startswith(("__", "_abc_", "model_"))
    return isinstance(value, FunctionType) or not bookkeeping


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner) - {"__file__", "__name__"}


def _hash(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def _entries(folder: Path) -> list[Path]:
    return sorted(e for e in folder.iterdir() if not _IGNORED.fullmatch(e.name) and e.exists())


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _file_of(module: ModuleType | None) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file).absolute() if file and Path(file).is_file() else None


def is_local(module: ModuleType | None) -> bool:
    """Whether a module is the user's own code, rather than something installed."""
    facts = getattr(module, "__dict__", {})
    name, file = facts.get("__name__", "calibrum"), facts.get("__file__")
    if name == "__main__":
        return True
    installed = not file or "-packages/" in file or file.startswith(_STANDARD_LIBRARY)
    return not installed and not is_ours(name)
