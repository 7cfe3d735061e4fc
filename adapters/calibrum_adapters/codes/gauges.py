"""Gauge files of GeoClaw and D-Claw."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from calibrum import Reader, RunFailed, Series, suggest
from calibrum_adapters.readers.text import TextReader

UNKNOWNS = ("h", "hu", "hv", "hm", "pb", "hchi", "bdif")
FIELDS = re.compile(r"q\[([\d ]*)\], eta, aux\[([\d ]*)\]")


class GaugeReader(Reader):
    """One quantity against time, from a gauge file of GeoClaw or D-Claw.

    Where several levels of refinement report the same time, the finest is kept.
    """

    value: str = "h"
    """`h`, `hu`, `hv`, `eta` or `aux1`, `aux2`, ...; for D-Claw also `hm`, `pb`, `hchi`, `bdif`."""

    def parse(self, path: Path) -> Series:
        with path.open(errors="replace") as lines:
            header = "".join(takewhile(lambda line: line.startswith("#"), lines))
        if not (fields := FIELDS.search(header)):
            raise RunFailed(f"{path.name} lacks the header line '# level, time, q[...], eta, ...'")
        if "format binary" in header:
            raise RunFailed(f"{path.name} is a binary gauge; set gaugedata.file_format = 'ascii'")
        if path.stat().st_size <= len(header):
            raise RunFailed(f"{path.name} holds only its header: the solver recorded nothing")
        names = dict(enumerate(UNKNOWNS, 1))
        columns = [names.get(int(n), f"q{n}") for n in fields[1].split()]
        columns += ["eta", *(f"aux{n}" for n in fields[2].split())]
        if self.value not in columns:
            raise RunFailed(f"{path.name} has no '{self.value}'; {suggest(self.value, columns)}")
        # A last line that was cut short lacks its last column, so that one is read too.
        wanted: list[str | int] = [0, 2 + columns.index(self.value), 1 + len(columns)]
        table = TextReader(file=self.file, value=wanted, along=1).parse(path)
        (levels, values, _), times = table.values, np.asarray(table.along)
        finest_first = np.argsort(-levels, kind="stable")
        times, rows = np.unique(times[finest_first], return_index=True)
        return Series(values[finest_first[rows]], times)
