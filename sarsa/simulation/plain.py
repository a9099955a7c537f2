"""Projected SARSA as the paper defines it, one row a replica. The compiled kernel must match this."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sarsa.common import Array, dot
from sarsa.model.policy import Policy
from sarsa.model.update import Schedule, project, semi_gradient
from sarsa.simulation.streams import Streams
from sarsa.simulation.worlds import World, pick


class Setup(NamedTuple):
    """One experiment, short of its random numbers. `block` is the B of fitted SARSA."""

    world: World
    policy: Policy
    R: float
    alpha: Schedule
    theta_0: Array
    block: int = 1

    def widen(self, theta: Array) -> Array:
        """Return the whole of θ, given its entries for the features in use. The others never move."""
        whole = np.tile(self.theta_0, (*theta.shape[:-1], 1))
        whole[..., self.world.columns] = theta
        return whole


def choose(setup: Setup, x: Array, q: Array, u: Array) -> Array:
    """Return A ~ π(·|x), given the values q of the actions at x."""
    available = setup.world.available(x)
    a = np.empty(len(q), dtype=int)
    for k in np.unique(available):
        rows = available == k
        a[rows] = pick(setup.policy(q[rows, :k]), u[rows, 0])
    return a


def sarsa(setup: Setup, streams: Streams) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Yield θ_t, X_t, A_t and the reward that follows them, for t = 0, 1, 2, …"""
    world, each = setup.world, np.arange(len(streams.sources))
    theta = acting = np.tile(setup.theta_0[world.columns], (len(each), 1))
    x = world.begin(streams.draw()[:, 0])
    phi = world.features(x)
    a = choose(setup, x, dot(phi, acting[:, None]), streams.draw())
    for t in count():
        if t % setup.block == 0:  # policy improvement; at every step in plain SARSA
            acting = theta
        y, r = world.step(x, a, streams.draw(world.noise))
        phi_next = world.features(y)
        b = choose(setup, y, dot(phi_next, acting[:, None]), streams.draw())  # drawn before θ moves
        yield theta, x, a, r
        g = semi_gradient(theta, phi[each, a], r, phi_next[each, b], world.gamma)
        theta = project(theta + setup.alpha(t) * g, setup.R)
        x, a, phi = y, b, phi_next


class Replicas:
    """Some replicas of one experiment, advanced by `sarsa`."""

    def __init__(self, setup: Setup, seed: int, replicas: range) -> None:
        self.run, self.t = sarsa(setup, Streams(seed, replicas)), 0
        self.theta = next(self.run)[0]

    def advance(self, steps: int) -> None:
        self.theta = next(islice(self.run, steps - 1, None))[0]
        self.t += steps


def history(setup: Setup, steps: int, replicas: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """Return θ_t, X_t, A_t and the reward at times 0 to `steps`, with time on the first axis."""
    record = islice(sarsa(setup, Streams(seed, range(replicas))), steps + 1)
    theta, x, a, r = map(np.array, zip(*record))
    return setup.widen(theta), x, a, r
