"""SPECFEM2D: its mesher, then its solver, from a folder that holds `DATA/Par_file`."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import ClassVar

from calibrum import InputError
from calibrum_adapters.codes.case_command import CaseCommand, early_stop_reason
from calibrum_adapters.codes.case_folder import CaseFolder, Slot, numbers_in
from calibrum_adapters.codes.seismograms import STATIONS

PAR_FILE, SOURCE = "DATA/Par_file", "DATA/SOURCE"
SETTING = re.compile(r"^[ \t]*(?P<name>\w+)[ \t]*=[ \t]*(?P<value>[^#\n]*[^#\s])", re.MULTILINE)
ROW = re.compile(r"^[ \t]*[-\d][^#\n]*", re.MULTILINE)
COLUMNS = {
    "1": "rho vp vs - - Qkappa Qmu",
    "2": "rho c11 c13 c15 c33 c35 c55 c12 c23 c25 c22 Qkappa Qmu",
    "3": "rhos rhof phi c kxx kxz kzz Ks Kf Kfr etaf mufr Qmu",
}
"""What a material's row holds after its number and its type, for each type."""
ABORT = re.compile(
    r"^(.*\S.*)\n\s*Error detected|^(Program received signal.*|Fortran runtime error.*)", re.M
)


class Specfem2D(CaseCommand):
    """Runs SPECFEM2D's mesher and solver. Parameters take the keys of `Par_file` and `SOURCE`, or
    a material's property and number, as in `vs_2`."""

    title: ClassVar[str] = "SPECFEM2D"
    programs: ClassVar[list[list[str]]] = [["xmeshfem2D"], ["xspecfem2D"]]
    reader_kinds: ClassVar[dict[str, str]] = {"*.sem?": "specfem2d-seismogram"}
    links_inputs: ClassVar[bool] = False

    def scan(self, case: CaseFolder) -> None:
        for file in (PAR_FILE, SOURCE):
            text = case.read(file)
            case.add_settings(file, SETTING)
            for setting in SETTING.finditer(text):
                base = "DATA" if setting["name"] == "interfacesfile" else "."
                case.follow(file, setting.span("value"), needed=False, base=base)
        settings = _settings(case)
        if _is_on(settings, "use_existing_STATIONS"):
            case.read(STATIONS)
        model = settings.get("MODEL", "default")
        if model != "default":
            case.files |= {f"DATA/{path.name}": path for path in case.folder.glob("DATA/proc*")}
        damped = any(_is_on(settings, key) for key in settings if key.startswith("ATTENUATION_"))
        for slot in _materials(case.texts[PAR_FILE]):
            case.add(slot)
            if model != "default":
                case.ignored[slot] = f"MODEL = {model} overrules the table of materials"
            elif slot.name.startswith("Q") and not damped:
                case.ignored[slot] = "every ATTENUATION switch is off"
        case.output_folders.append("OUTPUT_FILES")

    def check(self, parameters: Mapping[str, tuple[int, ...]]) -> None:
        super().check(parameters)
        wanted = str(self.settings.get("NPROC", _settings(self._case).get("NPROC", 1)))
        if not self.command and wanted != str(self.ranks):
            raise InputError(f"NPROC is {wanted} in {PAR_FILE}, but model.ranks is {self.ranks}")

    def needed_files(self) -> list[str]:
        return [*super().needed_files(), STATIONS]

    def fault(self, log: str) -> str | None:
        if found := ABORT.search(log):
            reason = found[1] or found[2]
            return f"{reason} Is DT small enough to be stable?" if "SIGFPE" in reason else reason
        # The solver prints this banner as it starts, and again once its output is written.
        if "Specfem 2-D Solver" in log and log.count("Program SPECFEM2D:") < 2:
            return early_stop_reason(log)
        return None


def _settings(case: CaseFolder) -> dict[str, str]:
    return dict(SETTING.findall(case.texts[PAR_FILE]))


def _is_on(settings: Mapping[str, str], key: str) -> bool:
    return settings.get(key, "").lower().lstrip(".").startswith("t")


def _materials(text: str) -> Iterator[Slot]:
    """The unlabelled rows that follow `nbmodels`."""
    if not (count := re.search(r"^[ \t]*nbmodels[ \t]*=[ \t]*(\d+)", text, re.MULTILINE)):
        raise InputError(f"{PAR_FILE} lacks the line 'nbmodels = ...'")
    for row in islice(ROW.finditer(text, count.end()), int(count[1])):
        if len(spans := numbers_in(text, row.span())) > 2:
            number, kind = (text[slice(*span)] for span in spans[:2])
            for name, span in zip(COLUMNS.get(kind, "").split(), spans[2:], strict=False):
                if name != "-":
                    yield Slot(PAR_FILE, f"{name}_{number}", span)
