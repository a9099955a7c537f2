"""Results in words and rows, for the terminal, the report and the book."""

from typing import Any

Rows = list[list[str]]


def number(value: Any, digits: int = 6) -> str:
    return "–" if value is None else f"{value:z.{digits}g}"


def vector(values: list[float] | None) -> str:
    if values is None:
        return "–"
    return "(" + ", ".join(map(number, values[:6])) + (f", … {len(values) - 6} more)" if len(values) > 6 else ")")


def verdict(result: dict[str, Any]) -> list[str]:
    """Return the verdict of `check` in sentences."""
    verbs = {"holds": "holds", "fails": "fails", "undecided": "is undecided"}
    topics = {"1": "uniform mixing", "2": "a slowly moving policy"}
    return [
        "The paper's theorems apply." if result["theorems_apply"] else "The paper's theorems promise nothing here.",
        *(
            f"Assumption {k} ({topics[k]}) {verbs[status]}: {result['reasons'][k]}."
            for k, status in result["assumptions"].items()
        ),
    ]


def check_rows(result: dict[str, Any]) -> Rows:
    stability = {True: "stable", False: "unstable", None: "stability unknown"}
    rows = [
        ["states, actions", f"{result['states']}, {result['actions']}", ""],
        ["features, rank", f"{result['features']}, {number(result['rank'])}", ""],
        ["γ, R", f"{number(result['gamma'])}, {number(result['radius'])}", ""],
        ["θ*", vector(result["theta_star"]), "exact"],
    ]
    if result["stable"] != [True]:
        rows += [
            ["root", vector(x), f"exact, {stability[s]}"] for x, s in zip(result["fixed_points"], result["stable"])
        ]
    meanings = {
        "start_value": "exact: what SARSA believes that it earns",
        "policy_value": "exact: what its policy really earns",
        "optimal_value": "exact: what the best policy earns",
        "least_step_size": "exact: steps a/(t + t0) give the 1/T rate above this a",
        "w_l": "exact",
    }
    rows += [
        [key.replace("_", " ") if key != "w_l" else key, number(result[key]), text] for key, text in meanings.items()
    ]
    rows += [
        [key, number(value, 12 if key == "rho" else 6), "certified" * (value is not None)]
        for key, value in result["constants"].items()
    ]
    return [["quantity", "value", "kind"], *rows]


def claim_verdict(claim: dict[str, Any]) -> str:
    return claim["verdict"] + (" trivially" if claim["trivial"] else "") + (", repaired" if claim["repaired"] else "")


def claim_rows(result: dict[str, Any]) -> Rows:
    rows = [["claim", "name", "verdict", "left", "right", "share", "kind"]]
    for claim in result["claims"]:
        share = "identity" if claim["identity"] else number(claim["share"], 2)
        kind = claim["kind"] + (f" ± {claim['stderr']:.1g}" if claim["stderr"] else "")
        sides = ["", "", "", ""] if claim["reason"] else [number(claim["lhs"], 3), number(claim["rhs"], 3), share, kind]
        rows.append([claim["id"], claim["name"], claim_verdict(claim), *sides])
    return rows


def claim_remarks(result: dict[str, Any]) -> list[str]:
    """Return each reason once, with the claims that it stops; and the witness of each violation."""
    stopped: dict[str, list[str]] = {}
    for claim in result["claims"]:
        if claim["reason"]:
            stopped.setdefault(claim["reason"], []).append(claim["id"])
    return [
        "The share is left over right at the tightest case found; 1 means no slack. A search may miss a worse case.",
        "A claim holds trivially where its right side is more than the left could be on the ball: that is no evidence.",
        "A repaired claim is not the printed statement. The book's errata say why, and --as-printed undoes it.",
        *(f"Not checked ({', '.join(ids)}): {reason}." for reason, ids in stopped.items()),
        *(f"{c['id']} is violated at {c['witness']}." for c in result["claims"] if c["verdict"] == "violated"),
    ]


def simulation_rows(result: dict[str, Any]) -> Rows:
    columns = [
        result["mse"],
        result["stderr"],
        result["bounds"]["paper"],
        result["bounds"]["sharp"],
        result["prediction"],
    ]
    steps = result["steps"]
    shown = [i for i, t in enumerate(steps) if t == steps[-1] or len(str(t)) > len(str(steps[i - 1])) or i == 0]
    return [
        ["t", "error (Monte Carlo)", "standard error", "paper (certified)", "ours (certified)", "asymptotic"],
        *([f"{steps[i]:,}", *(number(column and column[i], 4) for column in columns)] for i in shown),
    ]


def aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)
