"""The least of our bounds, or the reason that there is none."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sarsa.analysis.problem import Problem
from sarsa.common import Array, NotApplicable, Unavailable, norm, whole_number
from sarsa.experiment import checkpoints, first_theta
from sarsa.model.update import Schedule
from sarsa.sharp.certificate import softmax_of
from sarsa.sharp.decay import Region, certified_decay, decay_bound
from sarsa.sharp.features import Ball
from sarsa.sharp.table import Table
from sarsa.sharp.theorem import certify, sharp_bound

SMALL = 500  # pairs; up to here, advice is certified before it is given


def region_of(problem: Problem, theta_0: Array, first_step: float) -> Region:
    """Return Theorem B's region for runs from θ_0, or raise `Unavailable` with the reason."""
    process, policy = problem.process, softmax_of(problem)
    if process.tabular and np.all(process.phi.data == 1):
        return Table(problem, policy, theta_0, first_step)
    return Ball(problem, policy, theta_0)


def theorems(problem: Problem, alpha: Schedule, times: Any, *, theta0: Any = None, block: int = 1) -> dict[str, Array]:
    """Return the bound of each of our theorems that applies, under "A" and "B". The rest is as for `bound`."""
    theta_0 = problem.span.project(first_theta(theta0, problem.process.N))
    times, block = checkpoints(times), whole_number("block", block, 1)
    softmax_of(problem)
    if norm(theta_0) > problem.R * (1 + 1e-14):
        raise NotApplicable("θ_0 lies outside the ball")
    attempts: dict[str, Callable[[], Array]] = {
        "B": lambda: decay_bound(region_of(problem, theta_0, float(alpha(0))), alpha, theta_0, times, block),
        "A": lambda: sharp_bound(certify(problem), alpha, theta_0, times, block),
    }
    found, reasons = {}, []
    for name, attempt in attempts.items():
        try:
            found[name] = attempt()
        except Unavailable as error:
            reasons.append(f"Theorem {name} does not apply, as {error}")
    if not found:
        raise Unavailable(". ".join(reasons + _advice(problem, theta_0, float(alpha(0)))))
    return found


def bound(problem: Problem, alpha: Schedule, times: Any, *, theta0: Any = None, block: int = 1) -> Array:
    """Return the least of our certified bounds on E‖θ_t − θ*‖², at each of the increasing `times`.

    The arguments are those of `monte_carlo`. θ_0 must lie in the ball, and the first state may be any of
    `problem.states`, the recurrent class: a start in a transient state is not covered. Where none of our theorems
    applies, it raises `Unavailable` with the reason, and with a β or an ε at which one does.
    """
    return np.min(list(theorems(problem, alpha, times, theta0=theta0, block=block).values()), axis=0)


def _advice(problem: Problem, theta_0: Array, first_step: float) -> list[str]:
    """Return a softer policy under which Theorem B applies, if its policy is what stops it."""
    small, policy = problem.process.Z <= SMALL, softmax_of(problem)

    def works(**changes: float) -> bool:
        with suppress(NotApplicable):
            found = region_of(problem.replace(**changes, starts=0), theta_0, min(first_step, 1))
            return not small or certified_decay(found, 1e-9, 1).rate > 0
        return False

    try:
        if works():
            return ["It needs a first step of at most 1"] if first_step > 1 else []
        betas = [beta for power in range(3, -10, -1) for beta in (3 * 10.0**power, 10.0**power) if beta < policy.beta]
        options = [f"β = {next(beta for beta in [*betas[:: 1 if small else 2], 0] if works(beta=beta)):g}"]
        epsilons = [epsilon for epsilon in (0.1, 0.5) if small and epsilon > policy.epsilon]
        options += [f"ε = {epsilon:g}" for epsilon in epsilons if works(epsilon=epsilon)][:1]
    except (Unavailable, StopIteration):
        return []
    verb = "applies" if small else "passes its first test"
    return [f"With small steps, Theorem B {verb} at {' or at '.join(options)}"]
