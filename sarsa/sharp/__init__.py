"""Our finite-sample bounds, which are not in the paper."""

from sarsa.sharp.certificate import Cells, Certificate
from sarsa.sharp.theorem import bound, certify

__all__ = ["Cells", "Certificate", "bound", "certify"]
