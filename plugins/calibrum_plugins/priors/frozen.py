"""The prior that a frozen scipy distribution stands for."""

from typing import Any


def table_of_frozen(frozen: Any) -> dict[str, Any]:
    """The table of a frozen scipy distribution; a faster built-in prior where one is the same."""
    family = frozen.dist
    order = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {**dict(zip(order, frozen.args, strict=False)), **frozen.kwds}
    location, scale = given.get("loc", 0.0), given.get("scale", 1.0)
    match family.name:
        case "uniform":
            return {"prior": "uniform", "low": location, "high": location + scale}
        case "norm":
            return {"prior": "normal", "mean": location, "sd": scale}
        case "loguniform" | "reciprocal" if location == 0:
            return {"prior": "loguniform", "low": given["a"] * scale, "high": given["b"] * scale}
        case "lognorm" if location == 0:
            return {"prior": "lognormal", "median": scale, "log_sd": given["s"]}
    import scipy.stats

    standard = type(getattr(scipy.stats, str(family.name), None)) is type(family)
    return {"prior": "scipy", "distribution": family.name if standard else family, **given}
