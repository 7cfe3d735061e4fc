"""Calibrum imports this module at every start, so it names its plugins without importing them."""

from calibrum import Registrations, hookimpl

CALIBRUM_API = 1


@hookimpl
def calibrum_priors() -> Registrations:
    return {"acme-prior": "acme_prior.prior:Triangular"}
