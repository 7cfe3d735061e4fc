"""Seismograms of SPECFEM2D, and the peak ground motion that they give."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from calibrum import Array, Reader, RunFailed, Series, parse_number
from calibrum_adapters.readers.text import TextReader

STATIONS = "DATA/STATIONS"


class SeismogramReader(Reader):
    """A text seismogram of SPECFEM2D, such as `AA.S0001.BXZ.semd`. Its times start below zero."""

    def parse(self, path: Path) -> Series:
        return TextReader(file=self.file, value=1, along=0).parse(path)


class PeakMotionReader(Reader):
    """The largest motion at each station of SPECFEM2D, along the stations' positions.

    A station's components that `file` matches form one vector, so `OUTPUT_FILES/*.semv` gives the
    peak speed and `OUTPUT_FILES/*.BXX.semv` the peak horizontal velocity. Positions are x, or
    (x, z) if some stations share an x.
    """

    def parse(self, path: Path) -> Series:
        return SeismogramReader(file=path.name).read(path.parent)

    def read(self, folder: Path) -> Series:
        paths = self.files(folder)
        if not paths or not (folder / STATIONS).is_file():
            raise RunFailed(f"the solver wrote no {STATIONS if paths else self.file}")
        if len(kinds := {path.suffix for path in paths}) > 1:
            raise RunFailed(f"{self.file} mixes quantities: {', '.join(sorted(kinds))}")
        traces = SeismogramReader(file=self.file, at=self.at, reaches=self.reaches).read(folder)
        squares: dict[str, Array | float] = defaultdict(float)
        for path, trace in zip(paths, np.atleast_2d(traces.values), strict=True):
            squares[path.name.rsplit(".", 2)[0]] += trace**2
        places = _stations(folder / STATIONS)
        if unknown := squares.keys() - places.keys():
            raise RunFailed(f"{STATIONS} does not list the station {min(unknown)}")
        names = sorted(squares, key=places.__getitem__)
        along = np.array([places[name] for name in names])
        peaks = [np.sqrt(np.max(squares[name])) for name in names]
        return Series(peaks, along[:, 0] if np.diff(along[:, 0]).all() else along)


def _stations(path: Path) -> dict[str, tuple[float, float]]:
    """The x and z of each station, by the name that its seismograms bear: network.station."""
    rows = [row for line in path.read_text().splitlines() if len(row := line.split()) >= 4]
    return {
        f"{network}.{station}": (parse_number(x) or 0.0, parse_number(z) or 0.0)
        for station, network, x, z, *_ in rows
    }
