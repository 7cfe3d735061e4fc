"""Maps from outputs to fewer numbers."""

from typing import Any

from calibrum import Registrations, hookimpl


@hookimpl
def calibrum_reducers() -> Registrations:
    return {
        "eof": f"{__name__}.eof:Eof",
        "expected-kullback-leibler": f"{__name__}.kullback_leibler:ExpectedKullbackLeibler",
        "features": f"{__name__}.features:SeriesFeatures",
        "kullback-leibler": f"{__name__}.kullback_leibler:KullbackLeibler",
        "mutual-information": f"{__name__}.mutual_information:MutualInformation",
        "pca": f"{__name__}.pca:PrincipalComponents",
    }


@hookimpl
def calibrum_default(role: str, given: Any) -> Any:
    return {"kind": "eof"} if role == "reducer" and given is None else None
