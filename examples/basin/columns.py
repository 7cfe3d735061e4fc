"""Peak ground velocity across a sedimentary basin, from shear waves that travel vertically.

    python columns.py basin.toml

writes `peak.csv`: position (m) and peak velocity, as a multiple of the incident wave's. Each site
is an independent column of ten sublayers on bedrock, solved by transfer matrices.
"""

import sys
import tomllib
from pathlib import Path

import numpy as np

SITES = np.linspace(-950.0, 950.0, 39)
SOIL_DENSITY, ROCK_DENSITY = 2000.0, 2600.0
STEP, STEPS = 0.01, 4096


def basin_depth(x, shift):
    """The depth (m) of the bedrock at positions x (m)."""
    return 20 + 180 * np.clip(1 - (x / 1000) ** 2, 0, None) + shift


def incident_velocity(times):
    """A Ricker wavelet of 1 Hz and height 1."""
    phase = (np.pi * (times - 1.2)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def amplification(frequencies, depths, velocities, bedrock, q_s):
    """Surface motion over incident motion (site, frequency), under equal sublayers, top first."""
    thickness = depths[:, None] / len(velocities)
    # Stress is carried divided by frequency, which keeps it finite at zero.
    motion, stress = 1.0, 0.0
    for velocity in velocities:
        lossy = velocity + 0.5j * q_s  # v (1 + i / 2Q), with Q = v / q_s
        impedance, angle = SOIL_DENSITY * lossy, 2 * np.pi * frequencies * thickness / lossy
        cos, sin = np.cos(angle), np.sin(angle)
        motion, stress = (
            motion * cos + stress * sin / impedance,
            stress * cos - motion * sin * impedance,
        )
    return 2 / (motion - 1j * stress / (ROCK_DENSITY * bedrock))


def peak_velocity(top1, bottom1, top2, bottom2, bedrock, q_s, shift):
    """The peak at each site. Velocity is linear in each of two layers of equal thickness."""
    middles = (np.arange(5) + 0.5) / 5
    velocities = [*(top1 + (bottom1 - top1) * middles), *(top2 + (bottom2 - top2) * middles)]
    frequencies = np.fft.rfftfreq(STEPS, STEP)
    band = frequencies < 5  # the wavelet holds nothing above
    spectrum = np.fft.rfft(incident_velocity(STEP * np.arange(STEPS)))[band]
    gain = amplification(frequencies[band], basin_depth(SITES, shift), velocities, bedrock, q_s)
    return np.abs(np.fft.irfft(spectrum * gain, STEPS)).max(axis=1)


if __name__ == "__main__":
    peak = peak_velocity(**tomllib.loads(Path(sys.argv[1]).read_text()))
    np.savetxt(
        "peak.csv", np.column_stack([SITES, peak]), "%.10g", ",", header="x,peak", comments=""
    )
