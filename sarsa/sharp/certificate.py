"""What our sharper theorem needs to know about a model, and a closed form for it in any dimension."""

from typing import NamedTuple

import numpy as np

from sarsa.analysis.assumptions import require
from sarsa.analysis.chain import Chain
from sarsa.analysis.problem import Problem
from sarsa.common import Array, NotApplicable, Unavailable, dense, dot, norm
from sarsa.model.continuous import Continuous
from sarsa.model.policy import Softmax


class Cells(NamedTuple):
    """Bounds on pieces that cover the ball, one entry a piece. Each holds for every θ in it and every z."""

    w: Array  # ⟨e, ḡ⟩ ≤ −w‖e‖² + residual·‖e‖
    near: Array  # near ≤ ‖e‖
    far: Array  # ‖e‖ ≤ far
    reach: Array  # ‖θ‖
    n: Array  # E[‖g‖² + 2⟨g, ∇u(θ, Z')⟩ + k(Z') | z] − k(z)
    u: Array  # |u|
    U1: Array  # ‖∇u‖
    U2: Array  # the largest eigenvalue of ∇²u
    g: Array  # ‖g‖
    g2: Array  # E[‖g‖² | z]


class Certificate(NamedTuple):
    """Certified bounds around `centre`, the computed θ*, from which e is measured."""

    cells: Cells
    centre: Array
    R: float
    residual: float  # at least ‖ḡ(centre)‖
    k: Array  # any fixed function of the pair; a good one averages the noise
    method: str

    @property
    def w(self) -> float:
        return float(self.cells.w.min())

    @property
    def room(self) -> float:
        """d, a lower bound on the distance from the centre to the edge of the ball."""
        return float(self.R - norm(self.centre) - 1e-12 * self.R)

    @property
    def enclosure(self) -> float:
        """ḡ has a root within this distance of the centre, and no other root in the ball."""
        return self.residual / self.w * (1 + 1e-12)


def corrector(problem: Problem, theta: Array) -> Array:
    """Return u(θ, z) = ⟨θ − θ*, h_θ(z)⟩, where h − Q_θh = f − ḡ and μ_θ*ᵀh = 0. In plain floating point."""
    process, chain, mu = problem.process, problem.chain(theta), problem.star.pair_mu
    Q = process.P.toarray()[:, process.pair_state] * chain.pair_pi[..., None, :]
    f = chain.td * ((theta - problem.theta_star) @ dense(process.features).T)
    M = np.eye(process.Z) - Q + mu
    if not np.max(np.linalg.cond(M, 1)) < 1e5:
        raise Unavailable("the chain mixes too slowly to check the Poisson equation in plain floating point")
    y = np.linalg.solve(M, f[..., None])[..., 0]
    return y - dot(y, mu)[..., None]


def softmax_of(problem: Problem) -> Softmax:
    """Return the policy, if our theorem can speak of this problem at all."""
    require(problem, "ball", "lipschitz")
    if type(problem.operator) is not Softmax or isinstance(problem.source, Continuous):
        raise NotApplicable("its constants are certified only for softmax policies on finite models")
    if problem.span.rank < len(problem.span.used):
        raise Unavailable("the basis of dependent features is not enclosed, so drop the redundant ones")
    return problem.operator if problem.operator.lipschitz(problem.D) else Softmax(0)  # uniform, whatever β is


def closed_form(problem: Problem) -> Certificate:
    """Return a certificate from Lipschitz bounds on rings around θ*. Loose, and only for a small β."""
    policy, process, star = softmax_of(problem), problem.process, problem.star
    require(problem, "mixing")
    if problem.assume.keys() & {"m", "rho"}:
        raise NotApplicable("assumed constants are not certified")
    o, R, kappa = process.transitions, problem.R, problem.constants.kappa
    phi_squared, gamma = process.phi.power(2).sum(axis=1), process.gamma
    overlap = process.phi[o.pair].multiply(process.phi[o.next_pair]).sum(axis=1)
    step_squared = gamma**2 * phi_squared[o.next_pair] - 2 * gamma * overlap + phi_squared[o.pair]
    # Elimination has a relative error of order S³ ulps in each mass; the sums add Z + N² more.
    rounding = 16 * (process.S**3 + process.Z + problem.span.rank**2) * np.finfo(float).eps
    g1 = np.sqrt(np.max(phi_squared[o.pair] * step_squared) + rounding)
    g0 = np.max(np.sqrt(phi_squared[o.pair]) * np.abs(o.reward + gamma * star.q[o.next_pair] - star.q[o.pair]))
    slop = rounding * (1 + policy.finite_beta * R * bool(problem.D)) * problem.constants.G

    edges = np.append(0, np.geomspace(1e-3, 1, 150)) * (R + norm(star.theta)) * (1 + 1e-12)
    near, far = edges[:-1], edges[1:]
    g = np.minimum(g0 + g1 * far, np.abs(process.reward).max() + g1 * R) + slop
    L1 = 2 * policy.lipschitz(problem.D)  # this and L2 bound the L1 norms of ∂π and ∂²π
    L2 = L1 * policy.finite_beta * problem.D
    H0 = 2 * (1 + kappa) * g
    H1 = 2 * (1 + kappa) * (g1 + L1 * (g + H0 / 2))
    H2 = 2 * (1 + kappa) * (L1 * (2 * g1 + H1) + L2 * (g + H0 / 2))
    U1, w = H0 + far * H1, -problem.w_l - (2 + kappa) * L1 * g - slop / R
    if not w.min() > 0:
        raise NotApplicable("closed-form constants do not certify a drift towards θ* on the whole ball")
    upper = (far, norm(star.theta) + far, g**2 + 2 * g * U1, far * H0, U1, 2 * H1 + far * H2, g, g**2)
    cells = Cells(w * (1 - 1e-9), near, *(column * (1 + 1e-9) for column in upper))
    return Certificate(cells, star.theta, R, float(norm(star.g_bar) + slop), np.zeros(process.Z), "closed form")


def drift_rate(chain: Chain, theta_star: Array) -> Array:
    """Return −⟨e, ḡ(θ)⟩/‖e‖² at each θ of the chain."""
    e = chain.theta - theta_star
    return -dot(e, chain.g_bar) / dot(e, e)
