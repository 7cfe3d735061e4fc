from calibrum.testing import ReducerConformance

from acme_reducer.reducer import Polynomial


class TestPolynomial(ReducerConformance):
    plugin = Polynomial(rank=5)
