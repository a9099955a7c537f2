"""A certificate by branch and bound: the Poisson equation solved in interval arithmetic on boxes."""

from itertools import product as corners

import numpy as np

from sarsa.analysis.problem import Problem
from sarsa.common import Array, NotApplicable, Unavailable, norm
from sarsa.sharp.certificate import Cells, Certificate, softmax_of
from sarsa.sharp.intervals import (
    MAX_TERMS,
    Interval,
    Jet,
    contract,
    inverse,
    leibniz,
    orders,
    plus,
    product,
    stack,
    tighten,
)

point = Interval.point
MAX_FEATURES = 3
BUDGET = 4_000_000  # boxes × pairs × features × derivatives
UP = 1 + 1e-12  # covers the rounding of a few operations on numbers that are not negative


def _policy(problem: Problem, theta: Interval) -> Jet:
    """Return π_θ with its derivatives. Boxes lie along the last axis, here and below."""
    process, policy = problem.process, softmax_of(problem)
    beta, x = policy.finite_beta, process.pair_state
    count = np.diff(process.first)[x, None]
    slots = np.arange(count.max())
    sibling, real = process.first[x, None] + np.minimum(slots, count - 1), point(slots < count)
    gaps = (point(process.span.features[sibling]) - point(process.span.features[:, None])) * real[..., None]
    weights = (contract("zbn,nc->zbc", gaps, theta) * beta).monotone(np.exp)
    sigma = contract("zb,zbc->zc", real, weights).monotone(lambda total: 1 / np.maximum(total, 1))
    score = contract("zbn,zbc->nzc", gaps, sigma[sibling]) * -beta  # ∇ log σ
    soft = sigma * (point(1) - point(policy.epsilon))
    jet: Jet = {(): soft + Interval.rounded(policy.epsilon / count, 0)}
    for key in orders(process.span.rank)[1:]:
        factor = score[key[0]]
        if len(key) == 2:
            factor = factor * score[key[1]]
            factor = factor - contract("zb,zbc->zc", real, (sigma * factor)[sibling])
        jet[key] = soft * factor
    return jet


def _probabilities(p: Array) -> Interval:
    """Enclose the exactly normalised rows, of which the stored ones are within 1e-14 in all."""
    return Interval.rounded(p, 1e-13 * p)


def _solve(problem: Problem, theta: Interval) -> tuple[Jet, Jet, Jet, Jet]:
    """Return π, ḡ, ⟨e, ḡ⟩ and u, each with its derivatives."""
    process, star, N = problem.process, problem.star, problem.span.rank
    member = point(process.pair_state == np.arange(process.S)[:, None])
    phi, P = point(process.span.features), _probabilities(process.P.toarray())

    def linear(spec: str, matrix: Interval, jet: Jet) -> Jet:
        return {key: contract(spec, matrix, part) for key, part in jet.items()}

    axes: Jet = {(i,): point(np.eye(N)[:, [i]]) for i in range(N)}
    e = {(): theta - point(problem.span.lower(star.theta)[:, None])} | axes
    pi, q = _policy(problem, theta), linear("zn,nc->zc", phi, {(): theta} | axes)
    following = linear("zy,yc->zc", P * process.gamma, linear("xz,zc->xc", member, product("zc,zc->zc", pi, q, N)))
    r = contract(
        "zo,o->z",
        _probabilities((process.pair == np.arange(process.Z)[:, None]) * process.probability),
        point(process.reward),
    )
    td = plus(plus(following, {key: part * -1.0 for key, part in q.items()}), {(): r[:, None]})
    f = linear("zn,zc->znc", phi, td)

    # (I − K + 1νᵀ)Y = Σ_a πf, differentiated twice; then ḡ = νᵀY, and f + PY solves the Poisson equation.
    K = linear("xzy,zc->xyc", member[..., None] * P, pi)
    solve = inverse((point(np.eye(process.S)) + point(star.stationary))[..., None] - K[()])
    Y: Jet = {}
    for key, F in linear("xz,znc->xnc", member, product("zc,znc->znc", pi, f, N)).items():
        Y[key] = contract("xyc,ync->xnc", solve, sum(leibniz("xyc,ync->xnc", K, Y, key), F))
    g_bar = linear("x,xnc->nc", point(star.stationary), Y)
    centring = point(np.eye(process.Z)) - point(star.pair_mu)
    h = linear("wz,znc->wnc", centring, plus(f, linear("zy,ync->znc", P, Y)))
    return pi, g_bar, product("nc,nc->c", e, g_bar, N), product("nc,znc->zc", e, h, N)


def _noise(problem: Problem, theta: Interval, pi: Jet, u: Jet, k: Array) -> tuple[Interval, Interval, Array]:
    """Return n and E[‖g‖² | z] for each pair, and a bound on ‖g‖."""
    process, o = problem.process, problem.process.transitions
    phi = point(process.span.features[o.pair])
    td = contract("on,nc->oc", point(process.span.features[o.next_pair]) * process.gamma - phi, theta)
    td = td + point(o.reward[:, None])
    g2 = td * td * contract("on,on->o", phi, phi)[:, None]
    slope = contract("on,noc->oc", phi, stack([u[(i,)][o.next_pair] for i in range(process.span.rank)]))
    mean = _probabilities((o.pair == np.arange(process.Z)[:, None]) * o.probability)
    n = (g2 + td * slope * 2.0 + point(k[o.next_pair, None]) - point(k[o.pair, None])) * pi[()][o.next_pair]
    average = contract("zo,oc->zc", mean, g2 * pi[()][o.next_pair])
    return contract("zo,oc->zc", mean, n), average, np.sqrt(g2.size.max(axis=0)) * UP


def _top_eigenvalue(M: Interval) -> Array:
    """Return an upper bound on the largest eigenvalue of the symmetric part, on the first two axes."""
    mid, rad = (np.moveaxis(x + x.swapaxes(0, 1), (0, 1), (-2, -1)) / 2 for x in (M.mid, M.rad))
    error = rad.sum(axis=-1).max(axis=-1) * UP + 1e-12 * M.size.sum(axis=(0, 1))
    return np.linalg.eigvalsh(np.nan_to_num(mid, posinf=0, neginf=0))[..., -1] + error


def _hessian(jet: Jet, N: int) -> Interval:
    return stack([stack([jet[min(i, j), max(i, j)] for j in range(N)]) for i in range(N)])


def _bound(problem: Problem, boxes: Array, k: Array) -> Array:
    """Return the columns of `Cells` for boxes (centre, half width); then −λ_max(J); then w, n, U2 at the centres."""
    N, centre = problem.span.rank, point(boxes[:-1])
    delta = Interval(0 * centre.mid, 0 * centre.mid + boxes[-1] + 1e-14 * problem.R)
    theta, e = centre + delta, centre - point(problem.span.lower(problem.theta_star)[:, None])
    pi_0, g_bar_0, D_0, u_0 = _solve(problem, centre)
    pi, g_bar, D, u = _solve(problem, theta)
    g_bar, u = tighten(g_bar_0, g_bar, delta), tighten(u_0, u, delta)
    n, g2, g = _noise(problem, theta, pi, u, k)
    near = norm(np.maximum(np.abs(e.mid) - (e + delta).rad * UP, 0).T) / UP

    # Taylor's theorem for ⟨e, ḡ⟩ + w_0‖e‖², which vanishes at the centre of the box.
    s = contract("nc,nc->c", e, e)
    w_0 = point(-D_0[()].mid / s.mid)
    excess = D_0[()] + s * w_0 + contract("nc,nc->c", delta, delta) * w_0
    excess += contract("nc,nc->c", stack([D_0[(i,)] for i in range(N)]) + e * w_0 * 2.0, delta)
    excess += contract("nc,nc->c", contract("nmc,mc->nc", _hessian(D, N), delta), delta) * 0.5
    w = (w_0 - Interval.rounded(np.maximum(excess.hi, 0) / near**2, 0)).lo

    cells = Cells(
        w=w,
        near=near,
        far=norm((e + delta).size.T) * UP,
        reach=norm(theta.size.T) * UP,
        n=n.hi.max(axis=0),
        u=u[()].size.max(axis=0),
        U1=norm(stack([u[(i,)] for i in range(N)]).size.T).max(axis=1) * UP,
        U2=_top_eigenvalue(_hessian(u, N)).max(axis=0),
        g=g,
        g2=g2.hi.max(axis=0),
    )
    contraction = -_top_eigenvalue(stack([g_bar[(i,)] for i in range(N)]))
    n_0, U2_0 = _noise(problem, centre, pi_0, u_0, k)[0].mid, _top_eigenvalue(_hessian(u_0, N))
    return np.array([*cells, contraction, w_0.mid, n_0.max(axis=0), U2_0.max(axis=0)])


def branch_and_bound(problem: Problem, budget: float = 1, coarse: bool = False) -> Certificate:
    """Cover the ball with boxes, and split those whose bounds are furthest from the values at their centres.

    `budget` scales the work allowed. A `coarse` certificate stops as soon as it is valid, however loose.
    """
    process, R, star, N = problem.process, problem.R, problem.star, problem.span.rank
    if N > MAX_FEATURES or len(process.transitions.pair) > MAX_TERMS:
        raise Unavailable(f"branch and bound stops at {MAX_FEATURES} features and {MAX_TERMS} transitions")
    if softmax_of(problem).finite_beta * R * problem.D > 100:
        raise Unavailable("the policy is too sharp for branch and bound")
    at_star = point(problem.span.lower(star.theta)[:, None])
    pi, g_bar, _, u = _solve(problem, at_star)
    noise = _noise(problem, at_star, pi, u, np.zeros(process.Z))[0].mid
    if not np.isfinite(noise).all():
        raise Unavailable("rounding hides the solution of the Poisson equation")
    k, n_star = star.poisson(noise)[:, 0], float(star.pair_mu @ noise[:, 0])
    signs = np.array([(*corner, -1.0) for corner in corners((-1, 1), repeat=N)]).T

    def split(boxes: Array) -> Array:
        parts = (boxes[..., None] + signs[:, None] * boxes[-1, :, None] / 2).reshape(N + 1, -1)
        return parts[:, norm(np.maximum(np.abs(parts[:-1]) - parts[-1], 0).T) <= R * (1 + 1e-9)]

    left = int(budget * BUDGET) // (process.Z * N * len(orders(N)))
    new, boxes, table = (
        split(split(split(np.append(np.zeros(N), R)[:, None]))),
        np.empty((N + 1, 0)),
        np.empty((14, 0)),
    )
    while new.size:
        with np.errstate(all="ignore"):  # a box that is too wide gives NaN, and is split
            parts = [_bound(problem, new[:, i : i + 1000], k) for i in range(0, new.shape[1], 1000)]
        boxes, table, left = np.hstack([boxes, new]), np.hstack([table, *parts]), max(left - new.shape[1], 0)
        cells, (contraction, w_0, n_0, U2_0) = Cells(*table[:10]), table[10:]
        # The segment from θ* to θ meets only boxes that start no further out, so their Jacobians bound w too.
        order = np.argsort(cells.near)
        inner = np.minimum.accumulate(contraction[order])[np.searchsorted(cells.near[order], cells.far, "right") - 1]
        cells = cells._replace(w=np.fmax(cells.w, inner))
        w_min = np.nanmin(w_0[norm(boxes[:-1].T) <= R], initial=2)
        if not w_min > 0:
            raise NotApplicable("somewhere on the ball ḡ points away from θ*")
        with np.errstate(all="ignore"):
            gaps = [
                (np.fmax(w_0, w_min) - cells.w) / (0.005 * w_min + 0.2 * np.fmax(w_0 - w_min, 0)),
                (cells.n - n_0) / (n_star * (0.02 + 10 * cells.near / R) + 0.3 * np.abs(n_0 - n_star) + 1e-9 * R**2),
                (cells.U2 - U2_0) / (3 * np.nanmax(np.abs(U2_0), initial=1)),
                (cells.far - cells.near) / (0.001 * R + 0.15 * cells.near),
            ]
        if coarse:
            gaps = [np.where(cells.w > 0, 0, 1 + boxes[-1]) + 0 * cells.n * cells.U2]
        score = np.nan_to_num(np.max(gaps, axis=0), nan=np.inf) * (boxes[-1] > 1e-6 * R)
        worst = np.argsort(-score, kind="stable")[: min(np.sum(score > 0.3), left // 2**N, 50 + left // 2**N // 3)]
        new = split(boxes[:, worst])
        boxes, table = np.delete(boxes, worst, axis=1), np.delete(table, worst, axis=1)
        if worst.size and not new.size:  # those boxes only grazed the ball
            cells = Cells(*np.delete(np.array(cells), worst, axis=1))
    if not (np.isfinite(cells).all() and cells.w.min() > 0):
        raise Unavailable("branch and bound spent its budget before it could certify the drift")
    return Certificate(_merge(cells), star.theta, R, float(norm(g_bar[()].size[:, 0]) * UP), k, "branch and bound")


def _merge(cells: Cells) -> Cells:
    """Keep one entry, the worst in each column, for boxes at a like distance and with a like drift."""
    key = np.floor(np.log(cells.far) / 0.05) * 1e4 + np.floor(np.log(cells.w / cells.w.min()) / 0.1)
    order = np.argsort(key)
    starts = np.unique(key[order], return_index=True)[1]
    return Cells(*((np.minimum if i < 2 else np.maximum).reduceat(x[order], starts) for i, x in enumerate(cells)))
