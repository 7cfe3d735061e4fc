"""`calibrum status`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

_SHOWN = 5


def status(
    folder: Annotated[Path, typer.Argument(help="A study's output folder, or the study file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a study's runs stand. It is safe while the study runs, from any host."""
    from calibrum.campaign.status import read_status

    found = read_status(folder.with_suffix(".out") if folder.suffix == ".toml" else folder)
    print(json.dumps(found, indent=2) if as_json else "\n".join(_lines(found)))


def _lines(found: dict[str, Any]) -> list[str]:
    call, runs, failures = found["call"], dict(found["runs"]), found["failures"]
    lines = [f"State: {found['state']}"]
    if call["number"]:
        began = f"{datetime.fromtimestamp(call['time']):%Y-%m-%d %H:%M:%S}"
        lines[0] += f" (call {call['number']}, begun {began} on {call['host']}, pid {call['pid']})"
    lines += [f"  {line}" for line in found["message"].splitlines()]
    total = runs.pop("total")
    counts = ", ".join(f"{count:,} {label}" for label, count in runs.items() if count)
    lines.append(f"Runs: {total:,}" + (f" ({counts})" if counts else ""))
    if found["median_seconds"] is not None:
        lines.append(f"Median run: {found['median_seconds']:.4g} s")
    for failure in failures[:_SHOWN]:
        where = [
            f"{name} {low:.4g} to {high:.4g}" for name, (low, high) in failure["where"].items()
        ]
        lines += ["", f"{failure['count']:,} {failure['status']}: {failure['reason']}"]
        if where:
            lines.append(f"  at {', '.join(where)}")
        if failure["folder"]:
            lines.append(f"  see {failure['folder']}")
    if len(failures) > _SHOWN:
        lines += ["", f"--json lists {len(failures) - _SHOWN} more reasons"]
    return lines
