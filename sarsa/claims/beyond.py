"""The steps of our sharper theorem. They are checked in plain floating point, apart from the interval code."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sarsa.analysis.assumptions import Hypothesis
from sarsa.analysis.constants import Constants
from sarsa.analysis.paths import Runs
from sarsa.analysis.problem import Problem
from sarsa.claims.claim import Sides, claim, largest_error
from sarsa.claims.samplers import (
    DECADES,
    Batch,
    Budget,
    Draw,
    Sampler,
    Trial,
    Update,
    long_runs,
    name_transitions,
    starts,
    updates,
)
from sarsa.claims.trials import error_against
from sarsa.common import Array, Unavailable, dot, norm
from sarsa.model.update import Schedule, project
from sarsa.sharp.certificate import Certificate, corrector
from sarsa.sharp.theorem import certify, conversion, increment, sharp_bound

NEEDS: tuple[Hypothesis, ...] = ("ball", "lipschitz")
RATIO = 1.01  # of the previous step to this one


@dataclass(frozen=True, eq=False)
class Move(Update):
    """One step of size a from θ and a pair z, over every transition from z. Arrays are (case, transition)."""

    a: Array

    @property
    def cert(self) -> Certificate:
        return certify(self.problem)

    @property
    def z(self) -> Array:
        return self.problem.process.transitions.pair[self.transition]

    @property
    def next_pair(self) -> Array:
        return self.problem.process.transitions.next_pair

    @cached_property
    def chance(self) -> Array:
        o = self.problem.process.transitions
        return (o.pair == self.z[:, None]) * o.probability * self.chain.pair_pi[:, o.next_pair]

    @cached_property
    def every_g(self) -> Array:
        return self.problem.process.gradient(self.theta[:, None], np.arange(len(self.next_pair)))

    @cached_property
    def free(self) -> Array:
        return self.theta[:, None] + self.a[:, None, None] * self.every_g

    @cached_property
    def after(self) -> Array:
        return project(self.free, self.problem.R)

    @property
    def cut(self) -> Array:
        return self.taken(norm(self.free - self.after))

    def taken(self, values: Array) -> Array:
        return values[np.arange(len(values)), self.transition]

    def error(self, theta: Array) -> Array:
        return norm(theta - self.problem.theta_star) ** 2

    @cached_property
    def u(self) -> Array:
        return corrector(self.problem, self.theta)

    @property
    def u_here(self) -> Array:
        return self.u[np.arange(len(self.z)), self.z]

    @cached_property
    def u_after(self) -> Array:
        return corrector(self.problem, self.after)[:, np.arange(len(self.next_pair)), self.next_pair]

    @cached_property
    def slope(self) -> Array:
        """∇u(θ, Z'), by central differences."""
        h, theta = 1e-5 * self.problem.R, self.theta[:, None]
        shift = h * self.problem.basis.T
        change = corrector(self.problem, theta + shift) - corrector(self.problem, theta - shift)
        return self.problem.span.lift(change.swapaxes(1, 2)[:, self.next_pair] / (2 * h))

    def cell(self, name: str) -> Array:
        """Return the weakest bound of this name among the cells at θ's distance from the centre."""
        cells, r = self.cert.cells, np.sqrt(self.error(self.theta))[:, None]
        return np.where((cells.near <= r) & (r <= cells.far), getattr(cells, name), -np.inf).max(axis=1)

    @cached_property
    def V(self) -> Array:
        p = RATIO * self.a
        return self.error(self.theta) + 2 * p * self.u_here + p**2 * self.cert.k[self.z]


def _move(problem: Problem, draw: Draw) -> Batch:
    transition, decade = np.divmod(draw.choice, DECADES)
    move = Move(problem, draw.theta[0], transition, 0.2 ** (decade + 1))
    return (move,), {"theta": move.theta} | name_transitions(problem, transition) | {"alpha": move.a}


def _move_budget(problem: Problem) -> Budget:
    process = problem.process
    cost = process.Z**3 * (len(process.transitions.pair) + 2 * problem.span.rank)
    if cost > 1e8:
        raise Unavailable("a Poisson equation for every transition would cost too much")
    return Budget(DECADES * len(process.transitions.pair), int(np.clip(1e7 / cost, 2, 128)), 8)


moves = Sampler(_move, _move_budget)


@claim("sharp-projection", "Projection gains 2d‖s‖", moves, needs=("ball",))
def projection(c: Constants, move: Move) -> Sides:
    room = c.R - norm(move.problem.theta_star)
    return Sides(2 * room * move.cut, move.taken(move.error(move.free) - move.error(move.after)))


@claim("sharp-poisson", "The Poisson equation cancels the bias", moves, needs=("root",), identity=True)
def poisson(c: Constants, move: Move) -> Sides:
    e = move.theta - move.problem.theta_star
    lhs = dot(move.chance, dot(e[:, None], move.every_g) + move.u[:, move.next_pair])
    return Sides(lhs, dot(e, move.chain.g_bar) + move.u_here)


@claim("sharp-taylor", "Taylor's bound on the corrector", moves, needs=NEEDS)
def taylor(c: Constants, move: Move) -> Sides:
    lhs = move.taken(move.u_after - move.u[:, move.next_pair] - move.a[:, None] * dot(move.every_g, move.slope))
    curvature = max(move.cert.cells.U2.max(), 0)
    return Sides(lhs, move.cell("U1") * move.cut + curvature * (move.a * norm(move.g)) ** 2 / 2)


@claim("sharp-drift", "The certified drift", updates(1), needs=NEEDS)
def drift(c: Constants, update: Update) -> Sides:
    cert, e = certify(update.problem), update.theta - update.problem.theta_star
    return Sides(dot(e, update.chain.g_bar), (cert.residual - cert.w * norm(e)) * norm(e))


@claim("sharp-noise", "The certified noise", moves, needs=NEEDS)
def noise(c: Constants, move: Move) -> Sides:
    terms = dot(move.every_g, move.every_g + 2 * move.slope) + move.cert.k[move.next_pair]
    return Sides(dot(move.chance, terms) - move.cert.k[move.z], move.cell("n"))


@claim("sharp-corrector", "The certified corrector", moves, needs=NEEDS)
def small_corrector(c: Constants, move: Move) -> Sides:
    return Sides(np.abs(move.u).max(axis=1), move.cell("u"))


@claim("sharp-step", "One step of V", moves, needs=NEEDS)
def one_step(c: Constants, move: Move) -> Sides:
    cert, a = move.cert, move.a[:, None]
    after = dot(move.chance, move.error(move.after) + 2 * a * move.u_after + a**2 * cert.k[move.next_pair])
    M = {a: increment(cert, np.array([cert.w]), a, RATIO, (1 - 1 / RATIO) / a)[0] for a in set(move.a)}
    return Sides(after - (1 - 2 * move.a * cert.w) * move.V, move.a * np.array([M[a] for a in move.a]))


@claim("sharp-conversion", "From V to the error", moves, needs=NEEDS)
def back_to_the_error(c: Constants, move: Move) -> Sides:
    b = {a: conversion(move.cert, np.array([0.1]), RATIO * a)[0] for a in set(move.a)}
    return Sides(move.error(move.theta) - 1.1 * move.V, np.array([b[a] for a in move.a]))


@claim("sharp-short", "Our theorem, at short horizons", starts(), needs=NEEDS)
def theorem_exactly(c: Constants, runs: Runs) -> Sides:
    cert, T = certify(runs.problem), runs.times + 1
    bound = [sharp_bound(cert, Schedule(a), theta, T) for a, theta in zip(runs.alpha[0, :, 0], runs.theta[0, :, 0])]
    return Sides(runs.mean(runs.v[1:]), np.transpose(bound), {"T": T}, largest_error(runs.problem))


@claim("sharp", "Our theorem", long_runs, needs=NEEDS)
def theorem(c: Constants, trial: Trial) -> Sides:
    cert = certify(trial.problem)
    alpha = Schedule(1 / cert.w, 3 / cert.w)
    return error_against(trial, alpha, 1, lambda T: sharp_bound(cert, alpha, trial.theta_0, T))
