from calibrum.testing import NoiseConformance

from acme_noise.noise import Proportional


class TestProportional(NoiseConformance):
    plugin = Proportional(sigma="sigma", share=0.05)
