"""Draw figure.png from the results of study.toml and chaos.toml, and print the chaos errors."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from traveltime import first_arrivals

import calibrum

here = Path(__file__).parent
calibrated, chaos = (calibrum.load(here / f"{name}.out") for name in ("study", "chaos"))
prior = calibrum.Study.from_file(here / "study.toml").prior
fit = calibrated.read("fit/time")
figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
residuals, convergence, sensitivity, misfit = axes.flat


def solve(points):
    return np.array([first_arrivals([0, *point[3:]], point[:3]) for point in points])


kilometres = fit["along"] / 1000
for band, colour, label in (("replicated", "0.85", "with"), ("model", "#8fb8de", "without")):
    limits = [1000 * (fit[band][level] - fit["model"]["mean"]) for level in ("q05", "q95")]
    residuals.fill_between(kilometres, *limits, color=colour, label=f"90% band {label} noise")
residuals.plot(kilometres, 1000 * fit["residuals"], "ko", markersize=3, label="picks")
residuals.set(xlabel="offset (km)", ylabel="time minus its posterior mean (ms)", title="The fit")

x = np.column_stack([chaos.runs["parameters"][name] for name in prior.names])
unseen = prior.sample(2000, np.random.default_rng(0))
truth, errors = solve(unseen), {}
for degree in range(1, 6):
    surrogate = calibrum.create("surrogate", "pce", degree=degree)
    predicted = surrogate.fit(prior, x, chaos.runs["outputs"]["time"]).predict(unseen)
    errors[degree] = 100 * np.sqrt(np.mean((predicted / truth - 1) ** 2))
    print(f"degree {degree}: {errors[degree]:.2f}%")
convergence.semilogy(errors.keys(), errors.values(), "o-", label="2000 unseen draws of the prior")
convergence.set(
    xlabel="degree", xticks=list(errors), ylabel="rms relative error (%)", title="Global chaos"
)

for name, index in chaos.read("analyses/sobol/time/first").items():
    sensitivity.plot(kilometres, index, label=name)
sensitivity.set(xlabel="offset (km)", ylabel="first-order Sobol index", title="Sensitivity")

line = np.tile(calibrated.read("map/point"), (200, 1))
line[:, 1] += np.linspace(-30, 30, 200)
for label, predict, style in (
    ("solver", solve, "k"),
    ("adaptive emulator", calibrated.surrogate.predict, "C0--"),
    ("global chaos, degree 5", chaos.surrogate.predict, "C1"),
):
    squares = (((predict(line) - fit["observed"]) / 0.005) ** 2).sum(axis=1)
    misfit.semilogy(line[:, 1], squares, style, label=label)
    print(f"{label}: least misfit {squares.min():.1f} at v2 = {line[squares.argmin(), 1]:.1f}")
misfit.set(xlabel="v2 (m/s), the others at the MAP", ylabel="chi-square", title="Misfit")

for panel in axes.flat:
    panel.legend()
figure.savefig(here / "figure.png", dpi=90)
