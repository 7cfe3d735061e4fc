from calibrum.testing import DesignConformance

from acme_design.design import Antithetic


class TestAntithetic(DesignConformance):
    plugin = Antithetic(runs=200)
