from calibrum.testing import PriorConformance

from acme_prior.prior import Triangular


class TestTriangular(PriorConformance):
    plugin = Triangular(low=1, peak=2, high=5)

    def test_a_quarter_lies_below_the_peak(self):
        assert self.plugin.cdf(2.0) == 0.25
