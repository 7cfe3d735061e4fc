"""Adapters for particular solvers, and readers of their files."""

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_models() -> Registrations:
    return {
        "dclaw": f"{__name__}.clawpack:DClaw",
        "devito": f"{__name__}.devito:Devito",
        "freefem": f"{__name__}.freefem:FreeFem",
        "geoclaw": f"{__name__}.clawpack:GeoClaw",
        "modflow6": f"{__name__}.modflow6:Modflow6",
        "specfem2d": f"{__name__}.specfem2d:Specfem2D",
    }


@hookimpl
def calibrum_readers() -> Registrations:
    return {
        "clawpack-gauge": f"{__name__}.gauges:GaugeReader",
        "freefem-array": f"{__name__}.freefem:ArrayReader",
        "modflow6-heads": f"{__name__}.heads:HeadReader",
        "modflow6-observations": f"{__name__}.heads:ObservationReader",
        "specfem2d-peak": f"{__name__}.seismograms:PeakMotionReader",
        "specfem2d-seismogram": f"{__name__}.seismograms:SeismogramReader",
    }
