"""What tells one version of a study from another, and how a result was made."""

import json
import os
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from calibrum.arrays import Tree
from calibrum.loading.description import describe, digest
from calibrum.loading.options import Origin, Plugin, nested
from calibrum.observations.comparison import Comparison
from calibrum.priors.prior import Dependence
from calibrum.stages.stage import Stage
from calibrum.study.tables import StudyTables

_LIBRARIES = ("calibrum", "numpy", "scipy", "h5py")


def versions(
    tables: StudyTables, comparison: Comparison | None, stages: Mapping[str, Stage], origin: Origin
) -> dict[str, str]:
    """For each stage, a digest of all that steers it. Its own budget only says when to stop."""
    steering = [tables.seed, [tables.parameters, tables.dependence or Dependence()]]
    found = {}
    for name, stage in stages.items():
        options = describe(tables.calibration if name == "calibration" else stage, origin.registry)
        options.pop("budget", None)
        if name == "calibration" and comparison:
            options.pop("statistics")
            observations = describe(tables.observations, origin.registry)
            for table, rows in comparison.rows.items():
                observations[table]["file"] = vars(rows.measurements)
            steering.append(observations)
        found[name] = digest(_portable([*steering, options], origin))
        steering = [found[name], stage.budget]
    return found


def provenance(tables: StudyTables, origin: Origin, file: Path | None, text: str | None) -> Tree:
    """What is needed to tell later how a result was made."""
    entries = filter(None, map(origin.registry.entry_of, nested(Plugin, tables)))
    return {
        "name": file.stem if file else "study",
        "folder": file.parent.name if file else None,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "text": text,
        "tables": _portable(dict(tables), origin),
        "plugins": {f"{e.role} {e.name}": f"{e.package} {e.version}" for e in entries},
        "versions": {
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }


def _portable(tables: object, origin: Origin) -> str:
    """JSON in which paths are relative to the study's folder, so that moving it changes nothing."""
    text = json.dumps(describe(tables, origin.registry))
    return text.replace(json.dumps(f"{origin.folder}{os.sep}")[:-1], '"')
