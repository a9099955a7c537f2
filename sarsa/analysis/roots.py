"""The roots of ḡ. Each one reported has converged; the search may miss others."""

from contextlib import suppress
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from sarsa.analysis import drift
from sarsa.analysis.chain import Chain
from sarsa.common import Array, Unavailable, norm
from sarsa.model.policy import Policy
from sarsa.model.process import Process


class Root(NamedTuple):
    chain: Chain
    stable: bool | None  # None when the policy jumps there, or rounding or cost hides the answer

    @property
    def theta(self) -> Array:
        return self.chain.theta


def correction(chain: Chain, newton: bool = False) -> Array:
    """Return −A_θ⁻¹ḡ(θ), the way to the TD solution of π_θ; or Newton's step, with the Jacobian for A_θ.

    Tabular features do without μ_θ, whose tiny masses would ruin the solve.
    """
    process, span, phi = chain.process, chain.process.span, chain.process.span.features
    if process.tabular:
        dq = drift.bellman_inverse(chain, drift.value_slope(chain) if newton else chain.pair_pi)(chain.td)
        step = (phi.T @ dq) / (phi * phi).sum(axis=0)
    else:
        matrix = drift.jacobian(chain) if newton else chain.A_on_span
        size = np.abs(phi).max(axis=0)
        rows = np.abs(matrix / size).max(axis=1)
        if not (np.isfinite(rows).all() and rows.min() > 1e-290):
            raise Unavailable("some feature has no stationary mass in floating point")
        scaled = matrix / size / rows[:, None]
        if np.linalg.cond(scaled, 1) > 1e12:
            raise Unavailable("A_θ is singular to rounding")
        step = -np.linalg.solve(scaled, span.lower(chain.g_bar) / rows) / size
    if not np.abs(step).max() < 1e90:
        raise Unavailable("the TD solution overflows")
    return span.lift(step)


def _iterate(process: Process, policy: Policy, theta: Array, tolerance: float) -> Array:
    """Move θ to the TD solution of its own policy again and again, going less far after each overshoot."""
    gap, damping = correction(Chain(process, policy, theta)), 1.0
    for _ in range(60):
        if norm(gap) <= tolerance * norm(theta):
            break
        theta, old = theta + damping * gap, gap
        gap = correction(Chain(process, policy, theta))
        if norm(gap) >= norm(old) and gap @ old < 0:
            damping /= 2
    return theta


def _newton(process: Process, policy: Policy, theta: Array) -> tuple[Array, bool]:
    """Run Newton's method for as long as θ nears the TD solution of its own policy, and say if it got there."""
    floor, chain = 1e-3 * np.abs(process.r).max(), Chain(process, policy, theta)
    gap = norm(correction(chain))
    for _ in range(25):
        if gap <= 1e-13 * (norm(chain.theta) + floor):
            break
        step = correction(chain, newton=True)
        for share in (1, 0.5, 0.1, 0.01):
            trial = Chain(process, policy, chain.theta + share * step)
            if (trial_gap := norm(correction(trial))) < gap:
                chain, gap = trial, trial_gap
                break
        else:
            break
    return chain.theta, bool(gap <= 1e-9 * (norm(chain.theta) + floor))


def _from_zero(process: Process, policy: Policy) -> Array:
    """Return the root reached from θ = 0; failing that, the one reached by sharpening the policy slowly."""
    theta = np.zeros(process.N)
    for tolerance in (1e-5,) if process.tabular else (0.02, 1e-5):
        theta = _iterate(process, policy, theta, tolerance)
        with suppress(Unavailable):
            root, converged = _newton(process, policy, theta)
            if converged:
                return root
    for s in np.geomspace(1e-8, 1, 41) if process.Z <= 500 else ():
        softened = policy if s == 1 else Policy(lambda q, s=s: policy(s * q))  # type: ignore[misc]
        theta, converged = _newton(process, softened, theta)
        if converged and s == 1:
            return theta
    raise Unavailable("the iteration did not converge; with a discontinuous policy there may be no root")


def find_roots(process: Process, policy: Policy, starts: int | None = None) -> list[Root]:
    """Return the distinct roots found, by increasing norm.

    A root is the TD solution of its own policy, so Newton's method starts from the TD solutions of
    random policies: 40 on a tiny model, and none on a large one.
    """
    if starts is None:
        starts = 40 if process.Z <= 24 else 6 if process.Z <= 500 else 0
    rng, zero, failure = np.random.default_rng(0), np.zeros(process.N), None
    at_random = Policy(lambda q: rng.dirichlet(np.full(q.shape[-1], 0.5), q.shape[:-1]))
    found: list[Array] = []

    def try_from(guess: Array | None = None) -> None:
        with suppress(Unavailable):
            guess = correction(Chain(process, at_random, zero)) if guess is None else guess
            theta, converged = _newton(process, policy, guess)
            if converged and all(norm(theta - old) > 1e-6 * norm(theta) for old in found):
                found.append(theta)

    with np.errstate(all="ignore"):
        try:
            found.append(_from_zero(process, policy))
        except Unavailable as error:
            failure = error
        for _ in range(starts):
            try_from()
        for (one, other), share in product(combinations(found[:4], 2), (0.25, 0.5, 0.75)):
            try_from(one + share * (other - one))  # few starts reach a saddle, but it tends to lie between two roots
        if not found:
            raise Unavailable(f"no root of ḡ was found: {failure}")
        chains = [Chain(process, policy, theta) for theta in sorted(found, key=np.linalg.norm)]
        return [Root(chain, _stable(chain)) for chain in chains]


def _stable(chain: Chain) -> bool | None:
    nudge = 1e-12 * norm(chain.theta) + 1e-150
    nearby = Chain(chain.process, chain.policy, chain.theta + nudge * np.cos(np.arange(chain.process.N)))
    if np.abs(nearby.pair_pi - chain.pair_pi).max() > 0.01:  # the policy jumps here, so ḡ has no Jacobian
        return None
    if chain.process.tabular and drift.contracts(chain):
        return True
    try:
        return drift.abscissa(chain) < 0
    except Unavailable:
        return None
