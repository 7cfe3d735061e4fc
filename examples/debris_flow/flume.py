"""A debris flow on a constant slope: the equations of George & Iverson (2014) in one dimension.

    python flume.py flume.toml

writes `gauges.csv` (thickness against time) and `profile.csv` (the final state). Distances run
along the bed and thickness is normal to it. Units are SI and angles are in degrees.

Each step moves the mixture by a MUSCL-Hancock finite-volume scheme with HLL fluxes, then applies
gravity, friction, dilatancy and drainage cell by cell.
"""

import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

COURANT = 0.5
TINY = 1e-30


@dataclass(frozen=True)
class Case:
    """The input file. The defaults describe the USGS flume and its sand-gravel-mud mixture."""

    m_crit: float = 0.64  # critical-state solid fraction
    kref: float = 5e-9  # permeability at a solid fraction of 0.6
    mu: float = 0.01  # viscosity of the pore fluid
    phi: float = 40.7  # friction angle
    alpha_c: float = 0.03  # compressibility coefficient
    m0: float = 0.62  # initial solid fraction
    rho_s: float = 2700.0
    rho_f: float = 1100.0
    sigma_0: float = 1000.0  # stress below which compressibility stops growing
    delta: float = 0.01  # grain size
    granular: bool = True  # false leaves frictionless shallow water
    slope: float = 31.0
    pile_x: list[float] = field(default_factory=lambda: [-4.7, -4.18, -0.98, 0.0])
    pile_h: list[float] = field(default_factory=lambda: [0.0, 0.83, 1.63, 0.0])
    start: float = -6.0
    end: float = 70.0
    dx: float = 0.25
    dry: float = 1e-3  # thinner layers do not move
    duration: float = 25.0
    interval: float = 0.02  # between the rows of gauges.csv
    gauges: list[float] = field(default_factory=lambda: [32.0, 66.0])

    @property
    def gz(self) -> float:
        return 9.81 * np.cos(np.radians(self.slope))

    @property
    def gx(self) -> float:
        return 9.81 * np.sin(np.radians(self.slope))

    def density(self, m: np.ndarray) -> np.ndarray:
        return self.rho_f + (self.rho_s - self.rho_f) * m

    def chi(self, m: np.ndarray) -> np.ndarray:
        """The rise of pore pressure with thickness, for a parcel that does not drain."""
        return self.gz * (self.rho_f + 3 * self.density(m)) / 4


class State(NamedTuple):
    """Thickness, velocity, solid fraction and basal pore pressure in each cell."""

    h: np.ndarray
    u: np.ndarray
    m: np.ndarray
    p: np.ndarray


def limited_slopes(q: np.ndarray) -> np.ndarray:
    """Van Leer's slopes (k, n - 2) for the inner cells of q (k, n), as the change across a cell."""
    jumps = np.diff(q)
    left, right = jumps[:, :-1], jumps[:, 1:]
    product = left * right
    return np.divide(2 * product, left + right, out=np.zeros_like(product), where=product > 0)


def transport(case: Case, state: State, dt: float) -> State:
    """Solve the equations without their sources for a time dt, between a wall and an open end.

    A parcel then keeps its m and its p - chi h, so both ride on the flux of thickness.
    """
    h, u, m, p = state
    ratio, gz = dt / case.dx, case.gz
    cells = np.array([h, u, m, p - case.chi(m) * h])
    padded = cells.take(np.r_[1, 0, : h.size + 2], axis=1, mode="clip")
    padded[1, :2] *= -1
    centre, slopes = padded[:, 1:-1], limited_slopes(padded)
    change = centre[1] * slopes
    change[0] += centre[0] * slopes[1]
    change[1] += gz * slopes[0]
    halfway = centre - ratio / 2 * change
    left, right = (halfway + slopes / 2)[:, :-1], (halfway - slopes / 2)[:, 1:]

    hl, hr, ul, ur = np.maximum(left[0], 0), np.maximum(right[0], 0), left[1], right[1]
    cl, cr, ql, qr = np.sqrt(gz * hl), np.sqrt(gz * hr), hl * ul, hr * ur
    slow = np.minimum(np.minimum(ul - cl, ur - cr), 0)
    fast = np.maximum(np.maximum(ul + cl, ur + cr), TINY)
    a, b = fast / (fast - slow), slow / (fast - slow)
    flux = np.empty_like(left)
    flux[0] = a * ql - b * qr + a * slow * (hr - hl)
    flux[1] = a * (ql * ul + gz / 2 * hl**2) - b * (qr * ur + gz / 2 * hr**2) + a * slow * (qr - ql)
    # Between cells that friction holds, the scheme's diffusion would make a deposit creep.
    flux[0] *= (centre[1, :-1] != 0) | (centre[1, 1:] != 0)
    flux[2:] = flux[0] * np.where(flux[0] > 0, left[2:], right[2:])

    cells[1:] *= h
    cells -= ratio * np.diff(flux)
    h = np.maximum(cells[0], 0)
    u, carried_m, carried_p = cells[1:] / np.maximum(h, TINY)
    m = np.where(h > 1e-12, carried_m, m)
    p = np.clip(carried_p + case.chi(m) * h, 0, case.density(m) * gz * h)
    return State(h, u * (h > case.dry), m, p)


def sources(case: Case, state: State, dt: float) -> State:
    """Apply gravity, friction, dilatancy and drainage for a time dt. They keep rho h."""
    wet = state.h > case.dry
    if not case.granular:
        return state._replace(u=state.u + dt * case.gx * wet)
    h, u, m, p = (column[wet] for column in state)
    gz, mu, rho_f, rho = case.gz, case.mu, case.rho_f, case.density(m)
    mass, hydrostatic = rho * h, rho_f * gz * h
    stress = np.maximum(mass * gz - p, 0)
    shear = 2 * np.abs(u) / h
    viscous_number = mu * shear / (case.rho_s * (shear * case.delta) ** 2 + stress + TINY)
    tan_psi = m - case.m_crit / (1 + np.sqrt(viscous_number))

    u = u + dt * case.gx
    friction = stress / mass * np.tan(np.radians(case.phi) + np.arctan(tan_psi))
    speed = np.maximum(np.abs(u) - dt * np.maximum(friction, 0), 0)
    u = np.copysign(speed, u) / (1 + dt * 2 * mu * (1 - m) / (mass * h))

    # The excess pressure obeys e' = -dilation - rate e, which is stiff in thin layers.
    stiffness = 1.5 * m * (stress + case.sigma_0) / (case.alpha_c * h)
    dilation = 2 * stiffness * np.abs(u) * tan_psi
    drainage = 2 * case.kref * np.exp((0.6 - m) / 0.04) / (h * mu)
    rate = drainage * (stiffness + gz * rho_f * (rho - rho_f) / (4 * rho))
    p = p + (p - hydrostatic + dilation / rate) * np.expm1(-rate * dt)
    p = np.clip(p, 0, mass * gz)
    m = m * np.exp(dt * drainage * (p - hydrostatic) / h)

    updated = np.array(state)
    updated[:, wet] = mass / case.density(m), u, m, p
    return State(*updated)


def simulate(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Release the pile. Gives rows of (time, thickness at each gauge) and of (x, h, u, m, p)."""
    x = np.arange(case.start + case.dx / 2, case.end, case.dx)
    inside = x[:, None] + case.dx * (np.arange(100) - 49.5) / 100
    h = np.interp(inside, case.pile_x, case.pile_h, left=0, right=0).mean(axis=1)
    state = State(h, np.zeros_like(x), np.full_like(x, case.m0), case.rho_f * case.gz * h)
    times, readings = [0.0], [np.interp(case.gauges, x, h)]
    while times[-1] < case.duration:
        fastest = np.max(np.abs(state.u) + np.sqrt(case.gz * state.h))
        dt = min(COURANT * case.dx / (fastest + 1), case.duration - times[-1])
        state = sources(case, transport(case, state, dt), dt)
        times.append(times[-1] + dt)
        readings.append(np.interp(case.gauges, x, state.h))
    clock = np.linspace(0, case.duration, round(case.duration / case.interval) + 1)
    series = [np.interp(clock, times, column) for column in np.transpose(readings)]
    return np.column_stack([clock, *series]), np.column_stack([x, *state])


def main() -> None:
    case = Case(**tomllib.loads(Path(sys.argv[1]).read_text()))
    gauges, profile = simulate(case)
    names = ",".join(f"h{position:g}" for position in case.gauges)
    np.savetxt("gauges.csv", gauges, "%.8g", ",", header=f"time,{names}", comments="")
    np.savetxt("profile.csv", profile, "%.17g", ",", header="x,h,u,m,p", comments="")


if __name__ == "__main__":
    main()
