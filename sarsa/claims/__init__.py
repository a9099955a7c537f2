"""The registry: each inequality of the paper, and each step of our own proofs, declared once."""

from sarsa.claims import beyond, coupling, fitted, lemmas, theorems
from sarsa.claims.claim import Claim

REGISTRY = {
    claim.id: claim
    for module in (lemmas, coupling, theorems, fitted, beyond)
    for claim in vars(module).values()
    if isinstance(claim, Claim)
}
