"""Our finite-sample bound, which is not in the paper. The book's chapter on it has the proof.

It follows V_t = ‖e_t‖² + 2p·u(θ_t, Z_t) + p²·k(Z_t), where p is the previous step size.
"""

from functools import lru_cache
from itertools import count

import numpy as np

from sarsa.analysis.problem import Problem
from sarsa.common import Array, NotApplicable, Unavailable, norm
from sarsa.model.update import Schedule
from sarsa.sharp.boxes import branch_and_bound
from sarsa.sharp.certificate import Certificate, closed_form, softmax_of

UP = 1 + 1e-10  # outweighs the rounding of each formula below


def certify(problem: Problem) -> Certificate:
    """Return the certificate by branch and bound, or failing that the closed form. It is computed once."""
    softmax_of(problem)
    if isinstance(found := _attempt(problem), Unavailable):
        raise found
    if not found.enclosure < found.room:
        raise NotApplicable("θ* is not strictly inside the ball")
    return found


@lru_cache(maxsize=4)
def _attempt(problem: Problem) -> Certificate | Unavailable:
    try:
        return branch_and_bound(problem)
    except NotApplicable as error:
        return error
    except Unavailable as first:
        try:
            return closed_form(problem)
        except Unavailable as second:
            return Unavailable(f"{first}, and {second}")


def increment(cert: Certificate, omega: Array, a: float, ratio: float, decay: float) -> Array:
    """Return, for each rate ω, an M with E[V' | θ, z] ≤ (1 − 2aω)V + aM on the whole ball.

    It holds for any step up to `a` whose predecessor p has 1 ≤ p/a ≤ ratio and 1/a − 1/p = decay.
    """
    c, omega = cert.cells, omega[:, None]
    lag = 2 * ratio * (np.abs(2 * omega - decay) + 1e-12 * decay)
    overshoot = np.maximum(np.minimum(c.reach - cert.R, 0) + a * c.g * UP, 0)
    noise = a * np.maximum(c.n, 0) + a**2 * max(c.U2.max(), 0) * c.g2 + 2 * cert.residual * c.far
    noise += 2 * np.maximum(c.U1 * UP - cert.room / a, 0) * overshoot
    drift = 2 * (omega - c.w) * np.where(omega > c.w, c.far**2 * UP, c.near**2 / UP)
    change = a * (ratio**2 * (1 + 2 * a * omega[:, 0]) * UP - 1) * np.abs(cert.k).max()
    return np.max(drift + (noise + a * lag * c.u) * UP, axis=1) + change


def conversion(cert: Certificate, eta: Array, p: float) -> Array:
    """Return, for each η ≥ 0, a b with ‖e‖² ≤ (1 + η)V + b on the whole ball."""
    c, eta = cert.cells, eta[:, None]
    return np.max((1 + eta) * (2 * p * c.u + p**2 * np.abs(cert.k).max()) * UP - eta * c.near**2 / UP, axis=1)


def sharp_bound(cert: Certificate, alpha: Schedule, theta_0: Array, steps: Array) -> Array:
    """Return a certified bound on E‖θ_t − θ*‖² at each of the increasing `steps`, from any first state.

    Time is cut into stretches in which the step changes by under 0.5%, and each takes the best rate ω.
    """
    c, k = cert.cells, np.abs(cert.k).max()
    omega = cert.w * np.append(np.linspace(0.04, 1, 25), np.geomspace(1.01, max(c.w.max() / cert.w, 1.02), 24))
    eta, r_0 = np.append(0, np.geomspace(1e-3, 10, 30)), float(norm(theta_0 - cert.centre))
    t, p, bound, stretches, best = 0, float(alpha(0)), [], count(), 0
    V = (r_0**2 + 2 * p * c.u[c.near <= r_0 * UP].max() + p**2 * k) * UP
    for T in steps:
        while t < T:
            n = int(min(T - t, max(1, t // 200)))
            a, last = float(alpha(t)), float(alpha(t + n - 1))
            decay = 0.0 if alpha.offset is None or t == 0 or (t == 1 and alpha.offset == 0) else 1 / alpha.size
            V_next = np.max(c.far**2 + 2 * last * c.u + last**2 * k)
            tried = np.flatnonzero(2 * a * omega < 1)
            if next(stretches) % 8 and t > 100:  # any rate is valid, so mostly look only beside the last best
                tried = tried[np.abs(tried - best) <= 1]
            if (rates := omega[tried]).size:
                M = increment(cert, rates, a * UP, p / a * UP, decay)
                # V − M/(2ω) shrinks by a factor between those of the stretch's two extreme steps.
                log = n * np.log1p(-2 * np.array([[a], [last]]) * rates)
                after = np.max(V * np.exp(log) - M / (2 * rates) * np.expm1(log), axis=0)
                V_next, best = min(V_next, after.min()), tried[after.argmin()]
            t, p, V = t + n, last, max(V_next, 0) * UP
        v = min(np.min((1 + eta) * V + conversion(cert, eta, p)), (cert.R + norm(cert.centre)) ** 2)
        bound.append((np.sqrt(max(v, 0)) + cert.enclosure) ** 2 * UP)
    return np.array(bound)
