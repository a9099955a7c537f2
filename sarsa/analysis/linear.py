"""Linear algebra for Markov chains, from three states to a few hundred thousand."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as iterative

from sarsa.common import Array, Unavailable, dense

DENSE = 1_000  # the largest matrix that is handled densely
MAX_PROFILE = 60_000_000  # of a sparse matrix that is factorised


def solver(matrix: Any) -> Callable[[Array], Array]:
    """Return b ↦ matrix⁻¹b. Chains and grids are factorised; well-connected graphs, which fill in, iterate."""
    n = matrix.shape[0]
    try:
        if n <= DENSE or not sparse.issparse(matrix):
            with warnings.catch_warnings(action="error"):
                factors = linalg.lu_factor(dense(matrix))
            return lambda b: linalg.lu_solve(factors, b, check_finite=False)
        if n <= 5 * DENSE or _profile(matrix) <= MAX_PROFILE:
            return iterative.splu(sparse.csc_array(matrix)).solve
    except (RuntimeError, ValueError, linalg.LinAlgWarning) as error:
        raise Unavailable("a linear system is singular to rounding") from error
    rows = sparse.csr_array(matrix)

    def solve(b: Array) -> Array:
        if b.ndim == 2:
            return np.column_stack([solve(column) for column in b.T])
        x = np.zeros(n)
        for _ in range(6):
            residual = b - rows @ x
            if (size := np.abs(residual).max()) <= 1e-14 * (np.abs(x).max() + np.abs(b).max()):
                return x
            x += size * iterative.bicgstab(rows, residual / size, rtol=1e-8, maxiter=300)[0]
        raise Unavailable("the chain is too large to factorise and mixes too slowly to solve by iteration")

    return solve


def _profile(matrix: Any) -> int:
    """Return the area under the envelope after reordering, hubs apart. It estimates the fill-in."""
    pattern = sparse.csr_array(abs(matrix) + abs(matrix.T) + sparse.eye_array(matrix.shape[0]))
    degree = np.diff(pattern.indptr)
    plain = np.flatnonzero(degree <= 20 * np.median(degree))
    pattern = pattern[plain][:, plain]
    order = csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True)
    pattern = pattern[order][:, order]
    envelope = np.arange(len(order)) - np.minimum.reduceat(pattern.indices, pattern.indptr[:-1])
    return int(envelope.sum()) + (len(degree) - len(plain)) * len(degree)


def eliminate(K: Array) -> Array:
    """Return the stationary laws of a stack of kernels, by Grassmann, Taksar and Heyman's elimination.

    It never subtracts, so a mass of 1e-48 is as accurate as one of 1. NaN marks a chain that underflow
    has split in two.
    """
    K, S = K.copy(), K.shape[-1]
    leave = np.ones(K.shape[:-1])
    for k in range(S - 1, 0, -1):
        leave[..., k] = np.maximum(K[..., k, :k].sum(axis=-1), 1e-300)
        K[..., :k, :k] += K[..., :k, k, None] * (K[..., k, :k] / leave[..., k, None])[..., None, :]
    law = np.ones(K.shape[:-1])
    for k in range(1, S):
        enter = np.sum(law[..., :k] * K[..., :k, k], axis=-1)
        total = np.where(enter + leave[..., k] > 1e-280, enter + leave[..., k], np.nan)
        law[..., :k] *= (leave[..., k] / total)[..., None]
        law[..., k] = enter / total
    return law


def generator(K: Any) -> Any:
    """Return I − K, dense or sparse, with the diagonal summed from the rest of each row so that rare exits survive."""
    diagonal = partial(sparse.diags_array, format="csr") if sparse.issparse(K) else np.diag
    moves = K - diagonal(K.diagonal())
    return diagonal(moves.sum(axis=1)) - moves


def sparse_stationary(K: sparse.csr_array) -> Array:
    """Return the stationary law of a large kernel, from the visits between returns to a heavy state."""
    L, S = generator(K), K.shape[0]
    pin = int(np.argmax(solver(L.T + 1e-8 * sparse.eye_array(S))(np.ones(S))))
    rest = np.delete(np.arange(S), pin)
    solve = solver(L[rest][:, rest].T)
    if not 0 < solve(np.ones(S - 1)).sum() < 1e12 * S:  # the total time to reach the pin measures conditioning
        raise Unavailable("the chain is so nearly decomposable that rounding hides its stationary law")
    law = np.insert(np.maximum(solve(-L[[pin]].toarray()[0, rest]), 0), pin, 1)
    return law / law.sum()
