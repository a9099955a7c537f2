"""The registry: each inequality of the paper, and each step of our own proofs, declared once."""

from sarsa.claims import advantage, beyond, coupling, fitted, lemmas, theorems
from sarsa.claims.claim import Claim

REGISTRY = {
    claim.id: claim
    for module in (lemmas, coupling, theorems, fitted, beyond, advantage)
    for claim in vars(module).values()
    if isinstance(claim, Claim)
}
