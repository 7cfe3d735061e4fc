from calibrum.testing import ModelConformance

from acme_model.model import Reservoir


class TestReservoir(ModelConformance):
    plugin = Reservoir(times=[0, 1, 2])
    values = {"height": 2.0, "rate": 0.6931471805599453}
    expected = {"level": [2, 1, 0.5]}
