import numpy as np
from scipy import stats
from tracer_test.column import SandColumn
from tracer_test.cosine import Cosine
from tracer_test.ensemble import Emcee
from tracer_test.pert import Pert
from tracer_test.ridge import Ridge

from calibrum import testing


class TestSandColumn(testing.ModelConformance):
    plugin = SandColumn(distance=1, times={"start": 1, "stop": 3, "count": 3})
    values = {"velocity": 0.5, "dispersivity": 0.1}
    # Travel times have an inverse Gaussian distribution: here of mean 2 and shape 10.
    expected = {"concentration": stats.invgauss.cdf([1, 2, 3], 2 / 10, scale=10)}


class TestPert(testing.PriorConformance):
    plugin = Pert(low=1, likeliest=2, high=9)

    def test_mean(self):
        levels = np.linspace(0, 1, 2001)[1::2]
        assert abs(self.plugin.quantile(levels).mean() - (1 + 4 * 2 + 9) / 6) < 1e-3


class TestCosine(testing.ReducerConformance):
    plugin = Cosine(rank=6)


class TestEmcee(testing.SamplerConformance):
    plugin = Emcee()


class TestRidge(testing.SurrogateConformance):
    plugin = Ridge()
