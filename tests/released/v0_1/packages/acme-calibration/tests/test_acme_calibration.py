from calibrum.testing import CalibrationConformance

from acme_calibration.calibration import Rejection


class TestRejection(CalibrationConformance):
    plugin = Rejection(budget=50_000)
