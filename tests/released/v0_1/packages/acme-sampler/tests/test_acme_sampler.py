from calibrum.testing import SamplerConformance

from acme_sampler.sampler import DifferentialEvolution


class TestDifferentialEvolution(SamplerConformance):
    plugin = DifferentialEvolution()
