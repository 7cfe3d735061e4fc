"""Draw figure.png from the result of study.toml."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from reference import posterior

import calibrum

here = Path(__file__).parent
result = calibrum.load(here / "study.out")
sensors = np.loadtxt(here / "sensors.txt", skiprows=1)
figure, (data, spectrum, means) = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")

figure.colorbar(data.imshow(sensors.reshape(160, 200), origin="lower", extent=(0, 1, 0, 1)))
data.set(title="32,000 measurements", xlabel="x", ylabel="y")

spectrum.semilogy(result.read("reduction/u/spectrum"), ".")
spectrum.set(title="Spread over the prior", xlabel="combination", ylabel="noise sds")

full, reduced = posterior(sensors), result.summary()["posterior"]
means.axhspan(-1, 1, color="0.9", label="all the sensors")
shifts = [(reduced[k]["mean"] - full[k]["mean"]) / full[k]["sd"] for k in full]
spreads = [reduced[k]["sd"] / full[k]["sd"] for k in full]
means.errorbar(list(full), shifts, spreads, fmt="o", label="50 numbers")
means.set(title="Posterior mean ± sd", ylabel="sds from the reference", ylim=(-1.3, 2))
means.legend(ncols=2, fontsize="small")
figure.savefig(here / "figure.png", dpi=90)
