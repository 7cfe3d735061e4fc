"""Send a model to another process."""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calibrum.journal.identity import is_local
from calibrum.loading.local_code import import_file
from calibrum.models.model import Model


@dataclass(frozen=True)
class PickledModel:
    """A model, with what it takes to find its code. It travels, and is never stored."""

    pickled: bytes
    search_path: tuple[str, ...]
    local_files: tuple[Path, ...]

    @classmethod
    def wrap(cls, model: Model, local_files: Sequence[Path]) -> "PickledModel":
        import cloudpickle

        # A script's functions travel whole, with the present values of their globals: importing
        # it again would repeat its work, and undo what was assigned since. Packages and plugin
        # files are imported.
        scripts = [
            module
            for name, module in list(sys.modules.items())
            if is_local(module)
            and module.__name__ == name
            and not name.startswith("calibrum_local_")
            and not _in_package(name)
        ]
        for module in scripts:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickled = cloudpickle.dumps(model)
        finally:
            for module in scripts:
                cloudpickle.unregister_pickle_by_value(module)
        named = [
            Path(module.__file__ or "")
            for name, module in list(sys.modules.items())
            if name.startswith("calibrum_local_") and name.encode() in pickled
        ]
        return cls(pickled, tuple(sys.path), (*local_files, *named))

    def open(self) -> Model:
        sys.path[:] = dict.fromkeys([*self.search_path, *sys.path])
        for file in self.local_files:
            import_file(file)
        return pickle.loads(self.pickled)


def _in_package(module_name: str) -> bool:
    top = sys.modules.get(module_name.partition(".")[0])
    return Path(getattr(top, "__file__", None) or "").name == "__init__.py"
