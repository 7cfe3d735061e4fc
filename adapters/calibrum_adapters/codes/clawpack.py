"""GeoClaw and D-Claw, from the `*.data` files that `setrun.py` writes."""

import re
from typing import ClassVar

from calibrum import InputError
from calibrum_adapters.codes.case_command import CaseCommand, early_stop_reason
from calibrum_adapters.codes.case_folder import CaseFolder

SETTING = re.compile(r"^(?P<value>[^#\n]*?)=:[ \t]*(?P<name>\w+)", re.MULTILINE)
QUOTED = re.compile(r"^[ \t]*'([^'\n]+)'(.*=:)?", re.MULTILINE)
ERROR = re.compile(r"^.*(?:error|must provide|missing|too many|received signal).*", re.I | re.M)


class GeoClaw(CaseCommand):
    """Runs GeoClaw on a folder of `*.data` files. Parameters take the names in those files."""

    title: ClassVar[str] = "GeoClaw"
    programs: ClassVar[list[list[str]]] = [["xgeoclaw"]]
    reader_kinds: ClassVar[dict[str, str]] = {"gauge*.txt": "clawpack-gauge"}

    def scan(self, case: CaseFolder) -> None:
        if not (case.folder / "claw.data").is_file():
            raise InputError(f"model.case: {case.folder} has no claw.data; run `make .data` there")
        for file in sorted(path.name for path in case.folder.glob("[!.]*.data")):
            text = case.read(file)
            case.add_settings(file, SETTING)
            for path in QUOTED.finditer(text):
                # A named string, such as restart_file, may be no file, or one that is not in use.
                case.follow(file, path.span(1), needed=not path[2])

    def fault(self, log: str) -> str | None:
        ended = re.search(r"Done integrating to time\s+(\S+)", log)
        if not ended:
            if "SOLUTION ERROR" in log and (when := re.search(r"mx,my,t:.* (\S+)", log)):
                return f"the solution became NaN at t = {when[1]}"
            return found[0] if (found := ERROR.search(log)) else early_stop_reason(log)
        # D-Claw's mom_autostop also ends a run by setting the step count to its limit.
        if "Computation halted" in log and "Momentum reached zero" not in log:
            return f"it used all of steps_max by t = {ended[1]}, before the final time"
        return None


class DClaw(GeoClaw):
    """Runs D-Claw on a folder of `*.data` files. Parameters take the names in those files."""

    title: ClassVar[str] = "D-Claw"
    programs: ClassVar[list[list[str]]] = [["xdclaw"]]
