"""Draw figure.png from the result of study.toml."""

from pathlib import Path

import matplotlib.pyplot as plt

import calibrum

here = Path(__file__).parent
result = calibrum.load(here / "study.out")
figure, (runs, draws, heads) = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")
made, posterior = result.runs["parameters"], result.posterior

for axis in (runs, draws):
    axis.plot(posterior["K"].ravel()[::3], posterior["Ss"].ravel()[::3], ".", ms=2, alpha=0.4)
    axis.set(xlabel="conductivity K (m/d)", ylabel="specific storage Ss (1/m)")
draws.set(xlim=draws.get_xlim(), ylim=draws.get_ylim(), title="The posterior, enlarged")
for axis in (runs, draws):
    axis.plot(made["K"], made["Ss"], "o", color="C3", mfc="none")
runs.set(xscale="log", yscale="log", xlim=(1, 1e3), ylim=(1e-7, 1e-2))
runs.set_title(f"All {len(made['K'])} solver runs, in the prior")

for name, colour in (("h30", "C0"), ("h90", "C2")):
    fit = result.read(f"fit/{name}")
    band = fit["replicated"]
    heads.fill_between(fit["along"], band["q05"], band["q95"], color=colour, alpha=0.25, lw=0)
    heads.plot(fit["along"], fit["observed"], ".", color=colour, label=f"measured at {name[1:]} m")
heads.set(xscale="log", xlabel="time (min)", ylabel="change of head (m)", title="90% bands")
heads.legend()
figure.savefig(here / "figure.png", dpi=90)
