"""`simulate`: the Monte Carlo error beside the bounds and the asymptotic prediction."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from sarsa import sharp
from sarsa.analysis import bounds
from sarsa.analysis.assumptions import theorems_apply
from sarsa.analysis.asymptotics import Limit, least_step_size
from sarsa.analysis.problem import Problem, Source, as_problem
from sarsa.answers.answer import Answer
from sarsa.common import Array, InputError, NotApplicable, Unavailable, norm, or_nan, whole_number
from sarsa.experiment import first_theta
from sarsa.model.continuous import Continuous
from sarsa.model.policy import Policy, Softmax, choose_policy
from sarsa.model.update import Schedule
from sarsa.simulation.plain import Setup
from sarsa.simulation.run import run
from sarsa.simulation.worlds import ContinuousWorld, FiniteWorld, World

MAX_REPLICAS = 10_000_000


def simulate(
    model: Source | Problem,
    *,
    beta: float | None = None,
    epsilon: float | None = None,
    policy: Policy | None = None,
    radius: float | None = None,
    steps: int = 10_000,
    replicas: int = 256,
    seed: int = 0,
    theta0: Any = None,
    block: int = 1,
    schedule: str = "harmonic",
    step_size: float | None = None,
    offset: float | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    iterates: bool = False,
) -> dict[str, Any]:
    """Run projected SARSA, and return its Monte Carlo error beside the bounds.

    Harmonic steps are `step_size`/(t + `offset`). `block` is the B of fitted SARSA. `executor` is any
    `concurrent.futures` executor, such as Dask's `client.get_executor()`. The keys are those of
    `sarsa simulate --json`; `iterates=True` adds an array of shape (len(steps), replicas, N).
    """
    steps, block = whole_number("steps", steps, 1), whole_number("block", block, 1)
    replicas, seed = whole_number("replicas", replicas, 1), whole_number("seed", seed, 0)
    workers = None if workers is None else whole_number("workers", workers, 1)
    if replicas > MAX_REPLICAS:
        raise InputError(f"{replicas:,} replicas is past the limit of {MAX_REPLICAS:,}")

    world: World
    if isinstance(model, Continuous) and model.density is None:
        problem, world = None, ContinuousWorld(model)
        operator, R, N = choose_policy(Softmax(), beta, epsilon, policy), radius, world.N
    else:
        problem = as_problem(model, beta=beta, epsilon=epsilon, policy=policy, radius=radius)
        world, operator, R, N = _world(problem), problem.operator, problem.constants.R, problem.reachable.N
    answer, grid, theta_0 = Answer(problem), log_grid(steps, block), first_theta(theta0, N)
    alpha = _schedule(problem, answer, schedule, step_size, offset, block, steps)

    fields: dict[str, Any] = {"mse": None, "stderr": None, "bounds": {"paper": None, "sharp": None}, "prediction": None}
    theta_star = answer.attempt("mse, with the bounds and the prediction,", lambda: _fixed_point(problem))
    if problem is not None and theta_star is not None:
        on_span = problem.span.project(theta_0)
        if norm(on_span - theta_0) > 1e-12 * norm(theta_0):
            answer.notes.append("θ_0 was projected on the span of the features, where the error is measured.")
        theta_0 = on_span
        fields |= _theory(problem, answer, alpha, block, theta_0, grid)
    kept = {}
    if theta_star is not None or iterates:
        if R is None or not 0 < R < np.inf:
            raise InputError("without a θ* there is no default radius; give a positive one")
        setup = Setup(world, operator, R, alpha, theta_0, block)
        target = theta_0 if theta_star is None else theta_star
        errors = run(setup, grid, replicas, seed, target, keep=iterates, workers=workers, executor=executor)
        kept = {"iterates": errors.iterates} if iterates else {}
        if theta_star is not None:
            fields |= {"mse": errors.mse, "stderr": errors.stderr}
            answer.notes += _remarks(errors.mse, fields["prediction"], replicas)
    settings = {"step_size": alpha.size, "offset": alpha.offset, "block": block, "replicas": replicas, "seed": seed}
    return answer.finish(steps=grid, **fields, radius=R, **settings) | kept


def log_grid(steps: int, block: int = 1) -> Array:
    """Return times from 1 to `steps`, ten a decade, at the ends of blocks where there is one."""
    grid = np.round(10 ** np.arange(0, np.log10(steps), 0.1)).astype(int)
    return np.unique(np.append(np.where(grid < block, grid, grid - grid % block), steps))


def _world(problem: Problem) -> World:
    if isinstance(problem.source, Continuous):
        return ContinuousWorld(problem.source)
    return FiniteWorld(problem.process if len(problem.reachable.recurrent_classes) == 1 else problem.reachable)


def _fixed_point(problem: Problem | None) -> Array:
    if problem is None:
        raise Unavailable("a continuous model needs its density for θ* to be computed")
    return problem.theta_star


def _schedule(
    problem: Problem | None, answer: Answer, kind: str, size: float | None, offset: float | None, block: int, steps: int
) -> Schedule:
    """Return the user's steps, completed by ours."""
    if kind not in ("harmonic", "constant") or (kind == "constant" and offset is not None):
        raise InputError("the schedule is 'harmonic' or 'constant', and only a harmonic one has an offset")
    if size is not None:
        return Schedule(size) if kind == "constant" else Schedule(size, 1 if offset is None else offset)
    alpha, why = _default_steps(problem, kind == "harmonic", block, steps)
    if offset is not None:
        alpha, why = Schedule(alpha.size, offset), "the offset is yours"
    formula = f"{alpha.size:.6g}" + ("" if alpha.offset is None else f"/(t + {alpha.offset:.6g})")
    answer.notes.append(f"No step size was given, so α_t = {formula}: {why}.")
    return alpha


def _default_steps(problem: Problem | None, harmonic: bool, block: int, steps: int) -> tuple[Schedule, str]:
    """Return step sizes for a user who gave none, and the reason."""
    if problem is not None and theorems_apply(problem) and problem.constants.w_s >= bounds.LEAST_W:
        w_s = problem.constants.w_s
        alpha = bounds.paper_steps(w_s, block) if harmonic else Schedule(min(0.01, 1 / (4 * w_s * block)))
        return alpha, "the paper's theorem applies to them"
    if not harmonic:
        return Schedule(0.01), "the paper's theorems do not apply, and this is small"
    a = np.nan if problem is None else 2 * or_nan(lambda: least_step_size(problem))
    if a <= max(steps / 20, 50):
        return Schedule(a, 2 * a), "the paper's theorems do not apply, and a is twice the least that gives the 1/T rate"
    alpha = Schedule(steps / 20, steps / 10)
    return alpha, "no a is known that reaches the 1/T rate in time, so they fall from 1/2 to 1/22"


def _theory(
    problem: Problem, answer: Answer, alpha: Schedule, block: int, theta_0: Array, grid: Array
) -> dict[str, Any]:
    def paper() -> Array:
        if norm(theta_0) > problem.R * (1 + 1e-14):
            raise NotApplicable("θ_0 lies outside the ball")
        bound = bounds.paper_bound(problem, alpha, block, grid, float(norm(theta_0 - problem.theta_star) ** 2))
        if np.isnan(bound).any():
            answer.notes.append("bounds.paper is null at times inside a block, of which Theorem 3 says nothing.")
        return bound

    def ours() -> Array:
        found = sharp.theorems(problem, alpha, grid, theta0=theta_0, block=block)
        best = min(found, key=lambda name: found[name][-1])
        answer.notes.append(
            "bounds.sharp is the least of this project's bounds, which are not the paper's. "
            f"At the last step it is that of Theorem {best}."
        )
        return np.min(list(found.values()), axis=0)

    def prediction() -> Array:
        limit = Limit(problem).error(alpha)
        answer.notes.append("prediction is asymptotic, for small steps: it is not a bound.")
        return limit * alpha(grid)

    found = {"paper": answer.attempt("bounds.paper", paper), "sharp": answer.attempt("bounds.sharp", ours)}
    return {"bounds": found, "prediction": answer.attempt("prediction", prediction)}


def _remarks(mse: Array, prediction: Array | None, replicas: int) -> list[str]:
    remarks = []
    if prediction is not None and mse[-1] > 10 * prediction[-1]:
        remarks.append(
            "The error is still far above the prediction: the runs have not settled at θ*. They may need "
            "more steps, or a positive ε if the policy has stopped trying some action."
        )
    if replicas == 1:
        remarks.append("stderr is null: one replica has no standard error.")
    return remarks
