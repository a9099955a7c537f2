"""A small MDP solved in 300-digit arithmetic, with none of the package's code."""

from itertools import product

import numpy as np
from mpmath import mp

mp = mp.clone()
mp.dps = 300
exact = np.frompyfunc(mp.mpf, 1, 1)


def solve(matrix, b):
    rows = np.abs(matrix).max(axis=1)
    return np.array(list(mp.lu_solve(mp.matrix((matrix.T / rows).T.tolist()), mp.matrix((b / rows).tolist()))))


class Precise:
    """P, r and φ have the shapes (S, A, S), (S, A) and (S, A, N). Without φ the features are tabular."""

    def __init__(self, P, r, phi, gamma, beta, epsilon):
        self.P, self.r, self.gamma = exact(P), exact(r), mp.mpf(gamma)
        self.P /= self.P.sum(axis=2, keepdims=True)
        self.phi = None if phi is None else exact(phi)
        self.beta, self.epsilon = mp.mpf(min(beta, 1e300)), mp.mpf(epsilon)

    def q(self, theta):
        return theta.reshape(self.r.shape) if self.phi is None else self.phi @ theta

    def policy(self, theta):
        q = self.q(theta)
        weights = np.frompyfunc(mp.exp, 1, 1)((q - q.max(axis=1, keepdims=True)) * self.beta)
        return weights / weights.sum(axis=1, keepdims=True) * (1 - self.epsilon) + self.epsilon / q.shape[1]

    def kernel(self, pi):
        return (pi[..., None] * self.P).sum(axis=1)

    def values(self, pi):
        return solve(np.eye(len(pi)) - self.kernel(pi) * self.gamma, (pi * self.r).sum(axis=1))

    def td_solution(self, theta):
        pi = self.policy(theta)
        if self.phi is None:
            return (self.r + self.P @ self.values(pi) * self.gamma).ravel()
        balance = self.kernel(pi).T - np.eye(len(pi))
        balance[0] = mp.one
        law = solve(balance, exact(np.eye(len(pi))[0]))
        following = self.P @ (pi[..., None] * self.phi).sum(axis=1)
        weighted = (law[:, None, None] * pi[..., None] * self.phi).reshape(self.r.size, -1)
        A = weighted.T @ (following * self.gamma - self.phi).reshape(self.r.size, -1)
        return solve(-A, weighted.T @ self.r.ravel())

    def root_near(self, theta):
        """Take three steps of Newton's method on θ = td_solution(θ), with differences for the slope."""
        theta = exact(theta)
        h = np.abs(self.r[self.r != 0]).min() * mp.mpf("1e-80")
        for _ in range(3):
            target = self.td_solution(theta)
            slope = np.array([(self.td_solution(theta + axis * h) - target) / h for axis in np.eye(len(theta))]).T
            theta = theta + solve(np.eye(len(theta)) - slope, target - theta)
        return theta

    def answers(self, guess):
        """Return what `check` should, from a uniform start, for the root near the guess."""
        theta = self.root_near(guess)
        pi, (S, A) = self.policy(theta), self.r.shape
        deterministic = [exact(np.eye(A)[list(choice)]) for choice in product(range(A), repeat=S)]
        return {
            "theta_star": theta.astype(float),
            "start_value": float((pi * self.q(theta)).sum() / S),
            "policy_value": float(self.values(pi).sum() / S),
            "optimal_value": float(max(self.values(choice).sum() for choice in deterministic) / S),
        }
