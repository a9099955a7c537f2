"""Theorem A, our finite-sample bound, which is not in the paper. The book's chapter on it has the proof.

It follows V_t = ‖e_t‖² + 2p·u(θ_t, Z_t) + p²·k(Z_t), where p is the previous step size.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from sarsa.analysis.problem import Problem
from sarsa.common import Array, NotApplicable, Unavailable, norm, remembered
from sarsa.model.update import Schedule
from sarsa.sharp.certificate import Certificate, softmax_of
from sarsa.sharp.closed import closed_form
from sarsa.sharp.cover import branch_and_bound

UP = 1 + 1e-10  # outweighs the rounding of each formula below
ETA = np.append(0, np.geomspace(1e-3, 10, 30))  # the values of η that are tried


def certify(problem: Problem, *, quick: bool = False) -> Certificate:
    """Return a certificate for Theorem A, or raise `Unavailable` with the reason.

    It takes a few seconds, and is remembered for the last few problems. A `quick` search only asks whether the
    theorem applies: it returns the first valid certificate, however loose, and gives up sooner.
    """
    softmax_of(problem)
    if problem.span.rank < len(problem.span.used):
        raise Unavailable("its certificate needs independent features")
    cert = _search(problem, quick).certificate
    if not cert.enclosure < cert.room:
        raise NotApplicable("θ* is not strictly inside the ball")
    return cert


@dataclass(frozen=True, eq=False)
class _Search:
    """Keeps the outcome of a search, since a failure costs as much as a success."""

    problem: Problem
    quick: bool

    @remembered
    def certificate(self) -> Certificate:
        try:
            return branch_and_bound(self.problem, budget=0.1 if self.quick else 1, coarse=self.quick)
        except NotApplicable:
            raise
        except Unavailable as first:
            try:
                return closed_form(self.problem)
            except Unavailable as second:
                raise Unavailable(f"{first}, and {second}") from None


_search = lru_cache(maxsize=4)(_Search)


def increment(cert: Certificate, omega: Array, a: float, ratio: float, decay: float) -> Array:
    """Return the M_j of (S5), with E[V' | θ, z] ≤ (1 − 2aω)V + aM_j on cell j: a row a rate ω, and a column a cell.

    It holds for any step up to `a` whose predecessor p has 1 ≤ p/a ≤ ratio and 1/a − 1/p = decay.
    """
    cells, omega = cert.cells, omega[:, None]
    drift = 2 * (omega - cells.w) * np.where(omega > cells.w, cells.far**2 * UP, cells.near**2 / UP)
    noise = a * np.maximum(cells.n, 0)
    curvature = a**2 * max(cells.U2.max(), 0) * cells.g2
    off_centre = 2 * cert.residual * cells.far
    overshoot = np.maximum(np.minimum(cells.reach - cert.R, 0) + a * cells.g * UP, 0)
    projection = 2 * np.maximum(cells.U1 * UP - cert.room / a, 0) * overshoot
    lag = 2 * ratio * (np.abs(2 * omega - decay) + 1e-12 * decay)
    lag_of_u = a * lag * cells.u
    lag_of_k = a * (ratio**2 * (1 + 2 * a * omega) * UP - 1) * np.abs(cert.k).max()
    return drift + (noise + curvature + off_centre + projection + lag_of_u) * UP + lag_of_k


def staleness(cert: Certificate, a: float, stale: float) -> Array:
    """Return what (S8) adds to each M_j in fitted SARSA, when the steps since the acting θ sum to at most `stale`."""
    cells, k = cert.cells, np.abs(cert.k).max()
    nearby = cells.g / (1 - 2 * stale) if stale < 0.49 else np.inf  # by (29), at least the updates since then
    travel = stale * np.minimum(nearby, cells.g.max())
    first_order = 2 * cert.spread * cells.far * cells.reach + 4 * cells.u
    second_order = cells.g**2 * (1 + a * max(cells.U2.max(), 0)) + 4 * cells.g * cells.U1 + 2 * k
    return np.minimum(cert.C * travel, 1) * (first_order + a * second_order) * UP


def conversion(cert: Certificate, eta: Array, p: float) -> Array:
    """Return the b_j of (S7), with ‖e‖² ≤ (1 + η)V + b_j on cell j: a row an η ≥ 0, and a column a cell."""
    cells, eta = cert.cells, eta[:, None]
    correction = 2 * p * cells.u + p**2 * np.abs(cert.k).max()
    return (1 + eta) * correction * UP - eta * cells.near**2 / UP


class Stretch(NamedTuple):
    """Consecutive steps whose sizes differ by under 0.5%."""

    start: int
    length: int
    first: float  # step size
    last: float
    decay: float  # 1/a − 1/p, for each step a and its predecessor p


def stretches(alpha: Schedule, t: int, end: int) -> Iterator[Stretch]:
    """Cut the steps from time t up to `end` into stretches."""
    while t < end:
        length = int(min(end - t, max(1, t // 200)))
        repeats = alpha.offset is None or t == 0 or (t == 1 and alpha.offset == 0)
        yield Stretch(t, length, float(alpha(t)), float(alpha(t + length - 1)), 0.0 if repeats else 1 / alpha.size)
        t += length


def stale_steps(alpha: Schedule, t: int, block: int) -> float:
    """Return the most that the steps since the last policy improvement sum to, at time t or later."""
    return (block - 1) * float(alpha(t - t % block)) * UP


def advance(cert: Certificate, V: float, p: float, stretch: Stretch, omega: Array, stale: float = 0) -> Array:
    """Return, for each rate ω, a bound on the recursion (S6) after a stretch that follows a step of size p."""
    M = increment(cert, omega, stretch.first * UP, p / stretch.first * UP, stretch.decay)
    M = np.max(M + staleness(cert, stretch.first, stale), axis=1)
    # V − M/(2ω) shrinks by a factor between those of the stretch's two extreme steps.
    log_factor = stretch.length * np.log1p(-2 * np.array([[stretch.first], [stretch.last]]) * omega)
    return np.max(V * np.exp(log_factor) - M / (2 * omega) * np.expm1(log_factor), axis=0)


def sharp_bound(cert: Certificate, alpha: Schedule, theta_0: Array, steps: Array, block: int = 1) -> Array:
    """Return Theorem A's bound (S7) at each of the increasing `steps`, from any first state of the recurrent class.

    A start in a transient state is not covered. Each stretch of time takes the best rate ω from a fixed list.
    """
    cells, k = cert.cells, np.abs(cert.k).max()
    fastest = max(cells.w.max() / cert.w, 1.02)
    omega = cert.w * np.append(np.linspace(0.04, 1, 25), np.geomspace(1.01, fastest, 24))
    largest_error = (cert.R + norm(cert.centre)) ** 2

    r_0, p = float(norm(theta_0 - cert.centre)), float(alpha(0))
    V = (r_0**2 + 2 * p * cells.u[cells.near <= r_0 * UP].max() + p**2 * k) * UP
    bounds, turn, best = [], count(), 0
    for start, end in zip([0, *steps], steps):
        for stretch in stretches(alpha, start, end):
            tried = np.flatnonzero(2 * stretch.first * omega < 1)
            if next(turn) % 8 and stretch.start > 100:  # any rate is valid, so mostly look only beside the last best
                tried = tried[np.abs(tried - best) <= 1]
            after = advance(cert, V, p, stretch, omega[tried], stale_steps(alpha, stretch.start, block))
            if tried.size:
                best = tried[after.argmin()]
            p = stretch.last
            largest_V = np.max(cells.far**2 + 2 * p * cells.u + p**2 * k)
            V = max(after.min(initial=largest_V), 0) * UP
        b = conversion(cert, ETA, p).max(axis=1)
        error = np.clip(np.min((1 + ETA) * V + b), 0, largest_error)
        bounds.append((np.sqrt(error) + cert.enclosure) ** 2 * UP)
    return np.array(bounds)
