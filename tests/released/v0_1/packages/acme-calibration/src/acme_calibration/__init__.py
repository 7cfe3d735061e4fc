"""Calibrum imports this module at every start, so it names its plugins without importing them."""

from calibrum import Registrations, hookimpl

CALIBRUM_API = 1


@hookimpl
def calibrum_calibrations() -> Registrations:
    return {"acme-calibration": "acme_calibration.calibration:Rejection"}
