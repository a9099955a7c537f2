"""Our finite-sample theorems, which are not in the paper, and their certificates."""

from sarsa.sharp.theorem import certify, sharp_bound

__all__ = ["certify", "sharp_bound"]
