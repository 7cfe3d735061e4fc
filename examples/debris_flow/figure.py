"""Draw figure.png from finished studies: `python figure.py study.out study_durations.out ...`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from flume import Case, simulate

import calibrum

NAMES = ["m_crit", "kref", "mu", "alpha_c", "phi"]
# Arrival, peak and the fall to half the peak: time (s) and thickness (m).
MEASURED = {
    "32 m": ([3.49, 4.28, 6.59], [0.02, 0.211, 0.1055]),
    "66 m": ([7.08, 7.56, 10.71], [0.02, 0.186, 0.093]),
}

figure = plt.figure(figsize=(11, 6), layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=[3, 2])
gauges, marginals = top.subplots(1, 2, sharey=True), bottom.subplots(1, len(NAMES))
for folder in map(Path, sys.argv[1:]):
    posterior = calibrum.load(folder).posterior
    series = simulate(Case(dx=0.5, **{name: np.median(posterior[name]) for name in NAMES}))[0]
    for axis, thickness in zip(gauges, series[:, 1:].T, strict=True):
        axis.plot(series[:, 0], thickness, label=folder.stem)
    for axis, name in zip(marginals, NAMES, strict=True):
        logarithmic = name in ("kref", "mu")
        draws = np.log10(posterior[name]) if logarithmic else posterior[name]
        counts, edges = np.histogram(draws, bins=12)
        axis.stairs(counts / counts.max(), edges, linewidth=1.5)
        axis.set(xlabel=f"log10 {name}" if logarithmic else name, yticks=[])
for axis, (place, points) in zip(gauges, MEASURED.items(), strict=True):
    axis.plot(*points, "ko", label="measured")
    axis.set(title=f"flume.py at each posterior median, {place}", xlabel="time (s)", xlim=(2, 16))
gauges[0].set_ylabel("thickness (m)")
gauges[0].legend()
figure.savefig(Path(__file__).with_name("figure.png"), dpi=90)
