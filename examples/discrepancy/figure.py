"""Run the study by each method, and draw figure.png."""

import tempfile
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt

import calibrum

here = Path(__file__).parent
tables = tomllib.loads((here / "study.toml").read_text())
tables["model"]["function"] = f"{here / 'model.py'}:forward"
tables["observations"]["y"]["file"] = here / "measurements.csv"
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")

for method in ("full", "koh", "fmp"):
    tables["observations"]["y"]["noise"]["method"] = method
    with tempfile.TemporaryDirectory() as out:
        result = calibrum.Study(**tables).run(out)
        theta = result.posterior["theta"].ravel()
        found, data = result.read("discrepancy/y"), result.read("observations/y")
    left.hist(theta, bins=70, range=(-0.5, 1.5), density=True, histtype="step", label=method)
left.set(xlabel="theta", ylabel="density", title="The three posteriors")
left.legend()

x = found["along"]
for name, label in (("model", "model alone"), ("corrected", "model plus discrepancy")):
    band = found[name]
    right.fill_between(x, band["q05"] - x, band["q95"] - x, alpha=0.4, label=f"{label}, 90%")
right.errorbar(data["along"], data["values"] - data["along"], 0.02, fmt="k.", label="measured")
right.set(xlabel="x", ylabel="y minus the truth", title="Predictions under FMP")
right.legend()
figure.savefig(here / "figure.png", dpi=90)
