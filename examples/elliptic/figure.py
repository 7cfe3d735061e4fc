"""Draw figure.png from the result of study.toml."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import calibrum

here = Path(__file__).parent
result = calibrum.load(here / "study.out")
field = calibrum.Study.from_file(here / "study.toml").prior.marginals["kappa"]
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")

cells = (np.arange(200) + 0.5) / 200
draws = {
    "prior": (np.random.default_rng(0).standard_normal((4000, field.size)), "0.85"),
    "posterior": (result.posterior["kappa"].reshape(-1, field.size)[::10], "#8fb8de"),
}
for label, (coordinates, colour) in draws.items():
    band = np.quantile(field.value(coordinates), [0.05, 0.95], axis=0)
    left.fill_between(cells, *band, color=colour, label=f"{label}, 90%")
left.plot(cells, field.value(np.full((1, field.size), 0.5))[0], "k", label="truth")
left.set(xlabel="x", ylabel="conductivity", yscale="log", title="The field")
left.legend()

u, fit = result.read("predictive/u"), result.read("fit/u")
for name, band, x, colour in (
    ("with noise", fit["replicated"], fit["along"], "0.85"),
    ("of u", u, u["along"], "#8fb8de"),
):
    low, high = band["q05"] - band["mean"], band["q95"] - band["mean"]
    middle.fill_between(x, low, high, color=colour, label=f"90% band {name}")
middle.plot(fit["along"], fit["residuals"], "ko", markersize=4, label="measured")
middle.set(xlabel="x", ylabel="u minus its posterior mean", title="The fit")
middle.legend()

right.bar(range(field.size), result.summary()["shrinkage"].values(), color="#8fb8de")
right.set(xlabel="mode", ylabel="shrinkage", ylim=(0, 1), title="What the data determine")
figure.savefig(here / "figure.png", dpi=90)
