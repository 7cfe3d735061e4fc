"""Calibrum plugins for a tracer test. emcee and scikit-learn load only if a study uses them."""

from calibrum import Registrations, hookimpl

CALIBRUM_API = 1


@hookimpl
def calibrum_models() -> Registrations:
    return {"column": "tracer_test.column:SandColumn"}


@hookimpl
def calibrum_priors() -> Registrations:
    return {"pert": "tracer_test.pert:Pert"}


@hookimpl
def calibrum_reducers() -> Registrations:
    return {"cosine": "tracer_test.cosine:Cosine"}


@hookimpl
def calibrum_samplers() -> Registrations:
    return {"emcee": "tracer_test.ensemble:Emcee"}


@hookimpl
def calibrum_surrogates() -> Registrations:
    return {"kernel-ridge": "tracer_test.ridge:Ridge"}
