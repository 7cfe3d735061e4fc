"""Conformance tests that a plugin's author inherits in a pytest module.

class TestTriangular(PriorConformance):
    plugin = Triangular(low=0, peak=1, high=3)
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
