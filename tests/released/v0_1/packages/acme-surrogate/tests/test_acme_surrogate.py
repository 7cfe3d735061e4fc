from calibrum.testing import SurrogateConformance

from acme_surrogate.surrogate import Quadratic


class TestQuadratic(SurrogateConformance):
    plugin = Quadratic()
    tolerance = 0.2
