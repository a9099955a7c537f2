"""Results in words and rows, for the terminal and the report."""

import shlex
from collections.abc import Mapping
from typing import Any

from sarsa.answers.steps import formula
from sarsa.model.update import Schedule

Rows = list[list[str]]
SYMBOLS = {"rho": "ρ", "lambda": "λ"}
SETTING = ("beta", "epsilon", "schedule", "step_size", "offset")  # what `tune` chooses


def number(value: Any, digits: int = 6) -> str:
    return "–" if value is None else f"{value:z.{digits}g}"


def vector(values: list[float] | None, most: int = 4) -> str:
    if values is None:
        return "–"
    shown = ", ".join(map(number, values[:most]))
    rest = f", … {len(values) - most:,} more" if len(values) > most else ""
    return f"({shown}{rest})"


def estimate(value: float | None, stderr: float | None) -> str:
    """Return a Monte Carlo mean, with its standard error where it has one that is more than rounding."""
    if value is None or stderr is None or not stderr > 1e-9 * abs(value):
        return number(value, 4)
    return f"{number(value, 4)} ± {number(stderr, 2)}"


def flags(options: Mapping[str, Any]) -> str:
    """Return keyword arguments as the command line spells them, quoted for a shell."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        word = value if isinstance(value, str) else str(value).removesuffix(".0")
        words.append(flag + ("=" if word.startswith("-") else " ") + shlex.quote(word))
    return " ".join(words)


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
    def row(name: str, value: str, kind: str = "", meaning: str = "") -> list[str]:
        return [name, value, "" if value == "–" else ": ".join(filter(None, [kind, meaning]))]

    rows = [
        ["quantity", "value", "kind"],
        row("states, actions", f"{result['states']}, {result['actions']}"),
        row("features, rank", f"{result['features']}, {number(result['rank'])}"),
        row("γ, R", f"{number(result['gamma'])}, {number(result['radius'])}"),
        row("θ*", vector(result["theta_star"]), "exact"),
    ]
    if result["stable"] != [True]:
        stability = {True: "stable", False: "unstable", None: "stability unknown"}
        for root, stable in zip(result["fixed_points"], result["stable"]):
            rows.append(row("root", vector(root), "exact", stability[stable]))
    meanings = {
        "start_value": "θ*'s estimate of what it earns",
        "policy_value": "what θ*'s policy earns; runs may differ",
        "optimal_value": "what the best policy earns",
        "least_step_size": "the least a for the 1/T rate of a/(t + t0)",
    }
    rows += [row(key.replace("_", " "), number(result[key]), "exact", meaning) for key, meaning in meanings.items()]
    rows.append(row("w_l", number(result["w_l"]), "exact"))
    for key, value in result["constants"].items():
        rows.append(row(SYMBOLS.get(key, key), number(value, 12 if key == "rho" else 6), "certified"))
    return rows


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


def _curves(result: dict[str, Any]) -> dict[str, tuple[list[Any], list[Any] | None, str]]:
    """Return those curves of `simulate` that exist, each with its standard errors and its meaning."""
    runs = f"(runs: {result['replicas']:,}, seed: {result['seed']})"
    theta = "the mean of the iterates" if result["average"] else "θ"
    curves = {
        "earned": (
            result["earned"],
            result["earned_stderr"],
            "what the runs' policies earn from the start law; Monte Carlo",
        ),
        "error": (result["mse"], result["stderr"], f"the squared distance of {theta} from θ*; Monte Carlo {runs}"),
        "forecast": (result["forecast"], None, "the error expected without simulating; no bound"),
        "prediction": (result["prediction"], None, "the error's asymptotic limit; no bound"),
        "our bound": (result["bounds"]["sharp"], None, "on the error; certified"),
        "paper's bound": (result["bounds"]["paper"], None, "on the error; certified"),
    }
    return {name: curve for name, curve in curves.items() if curve[0] is not None}


def simulation_rows(result: dict[str, Any]) -> Rows:
    """Return a row for each recorded step, or where they are many for the first of each decade and the last."""
    steps, curves = result["steps"], _curves(result)
    if not curves:
        return []
    rows = [["updates", *curves]]
    for i, t in enumerate(steps):
        if len(steps) <= 15 or i == 0 or t == steps[-1] or len(str(t)) > len(str(steps[i - 1])):
            cells = [estimate(mean[i], stderr[i] if stderr else None) for mean, stderr, _ in curves.values()]
            rows.append([f"{t:,}", *cells])
    return rows


def simulation_remarks(result: dict[str, Any]) -> list[str]:
    return [f"{name.capitalize()}: {meaning}." for name, (_, _, meaning) in _curves(result).items()]


def tuned(result: dict[str, Any]) -> dict[str, Any]:
    """Return the answer of `tune` as a piece of advice."""
    optimal = result["optimal_value"]
    best = "" if optimal is None else f", where the best policy earns {number(optimal, 4)}"
    return {
        "text": f"After {result['steps']:,} updates, fresh runs with these options earned "
        f"{estimate(result['earned'], result['earned_stderr'])} (Monte Carlo){best}.",
        "options": {name: result[name] for name in (*SETTING, "radius") if result[name] is not None},
    }


def tried_rows(result: dict[str, Any], most: int = 10) -> Rows:
    """Return the settings that earned most while `tune` searched."""
    rows = [["β", "ε", "steps", "earned in the search", "runs"]]
    valued = [tried for tried in result["tried"] if tried["earned"] is not None]
    for tried in sorted(valued, key=lambda tried: (tried["replicas"], tried["earned"]), reverse=True)[:most]:
        earned = estimate(tried["earned"], tried["earned_stderr"])
        policy = [number(tried["beta"]), number(tried["epsilon"])]
        rows.append([*policy, step_sizes(tried), earned, str(tried["replicas"])])
    return rows


def step_sizes(setting: dict[str, Any]) -> str:
    return formula(Schedule(setting["step_size"], setting["offset"], setting.get("power", 1)))


def aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows)
