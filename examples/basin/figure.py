"""Draw figure.png from a finished study: `python figure.py study.out`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import calibrum

result = calibrum.load(sys.argv[1])
moments, sobol, intervals = (
    result.read(f"analyses/{name}/peak") for name in ("moments", "sobol", "intervals")
)
modes = result.read("surrogates/peak/reduction")
x, mean, sd = moments["along"], moments["mean"], moments["sd"]

figure, axes = plt.subplots(2, 2, figsize=(10, 6.5), sharex=True, layout="constrained")
spread, shapes, indices, chances = axes.flat
spread.plot(x, mean, label="mean")
spread.fill_between(x, mean - 2 * sd, mean + 2 * sd, alpha=0.3, label="± 2 sd")
spread.set_title("Peak ground velocity")
for mode, share in zip(modes["modes"][:3], modes["shares"], strict=False):
    shapes.plot(x, mode, label=f"{share:.1%} of the variance")
shapes.set_title("Leading EOF modes")
for name, index in sobol["total"].items():
    indices.plot(x, index, label=name)
indices.set(title="Total Sobol indices", xlabel="x (m)")
chances.stackplot(x, *intervals["probability"].values(), labels=list(intervals["probability"]))
chances.set(title="Probability of each interval", xlabel="x (m)")
for axis in axes.flat:
    axis.legend(fontsize="small", ncols=2)
figure.savefig(Path(__file__).with_name("figure.png"), dpi=90)
