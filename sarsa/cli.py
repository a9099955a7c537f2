"""The `sarsa` command: arguments, output and exit status."""

import argparse
import json
import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from sarsa import check, check_claims, load, report, simulate
from sarsa.answers import text
from sarsa.common import InputError
from sarsa.model.examples import BUILT_IN
from sarsa.simulation.run import dask_executor


def count(word: str) -> int:
    """Read a whole number, which may be written as 1e6."""
    if not word.isdigit() and not float(word).is_integer():
        raise ValueError(word)
    return int(word) if word.isdigit() else int(float(word))


def numbers(word: str) -> list[float]:
    return [float(part) for part in word.split(",")]


def setting(word: str) -> tuple[str, Any]:
    """Read KEY=VALUE, where the value is JSON if it can be and text otherwise."""
    key, value = word.split("=", 1)
    try:
        return key, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return key, value


def constant(word: str) -> tuple[str, float]:
    name, value = word.split("=", 1)
    return name, float(value)


def parser() -> argparse.ArgumentParser:
    model, searches, runs, seeded = (argparse.ArgumentParser(add_help=False) for _ in range(4))
    add = model.add_argument
    add("model", metavar="MODEL", help=f"{', '.join(BUILT_IN)}, gym:ID, or a .csv or .npz file")
    add("--gamma", type=float, help="discount (default: the model's own, or 0.9)")
    add(
        "--beta",
        type=float,
        help="sharpness of the softmax; inf is ε-greedy (default: the model's own, or 1)",
    )
    add("--epsilon", type=float, help="share of uniform exploration (default: the model's own, or 0)")
    add("--radius", type=float, help="R (default: the model's own, or twice the norm of the largest root)")
    add("--start", metavar="X", help="label of the start state")
    add("--env-arg", type=setting, action="append", metavar="KEY=VALUE", help="passed to Gymnasium")
    add("--features", metavar="FILE", help="a .npy or .csv of features (default: the model's own, or tabular)")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    seeded.add_argument("--seed", type=count, help="seed of the searches and runs (default: 0)")
    add = searches.add_argument
    add("--only", type=lambda word: word.split(","), metavar="16,17", help="displays, ids or names to check")
    add("--as-printed", action="store_true", help="check the paper's statements without our repairs")
    add(
        "--assume",
        type=constant,
        action="append",
        metavar="NAME=VALUE",
        help="trust a value of C, m, rho, G or w_s",
    )
    add = runs.add_argument
    add("--steps", type=count, metavar="T", help="updates (default: 10000)")
    add("--replicas", type=count, metavar="K", help="independent runs (default: 256)")
    add("--theta0", type=numbers, metavar="1,-1", help="first θ (default: 0)")
    add("--block", type=count, metavar="B", help="refresh the policy every B steps (default: 1)")
    add("--schedule", choices=["harmonic", "constant"], help="a/(t + t0), the default, or a")
    add("--step-size", type=float, metavar="a", help="default: the paper's, where its theorem applies")
    add("--offset", type=float, metavar="t0", help="default: 1")
    add("--workers", type=count, metavar="N", help="threads (default: one a core)")

    top = argparse.ArgumentParser(prog="sarsa", description="Does the finite-sample theory of SARSA apply to your MDP?")
    commands = top.add_subparsers(dest="command", required=True)
    made = {
        name: commands.add_parser(
            name, parents=[model, *parents], help=purpose, description=purpose, allow_abbrev=False
        )
        for name, parents, purpose in [
            ("check", [], "find θ*, certify the constants, and judge both assumptions"),
            ("claims", [searches, seeded], "search every claim for its tightest case"),
            ("simulate", [runs, seeded], "run SARSA, and compare its error with the theory"),
            ("report", [searches, runs, seeded], "write those three answers to a page that opens offline"),
        ]
    }
    for name in ("simulate", "report"):
        made[name].add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to spread the replicas over")
    made["report"].add_argument("-o", "--output", required=True, metavar="FILE", help="the page to write")
    return top


def _answer(command: str, options: dict[str, Any]) -> dict[str, Any]:
    source = options.pop("model")
    inputs = {name: options.pop(name, None) for name in ("gamma", "start", "features")}
    model = load(source, **inputs, env_args=dict(options.pop("env_arg", [])))
    if "assume" in options:
        options["assume"] = dict(options["assume"])
    if command == "report":
        return report(model, options.pop("output"), title=Path(source).name, **options)
    if command == "simulate":
        with dask_executor(options.pop("scheduler", None)) as executor:
            return simulate(model, executor=executor, **options)
    return check(model, **options) if command == "check" else check_claims(model, **options)


def _for_people(command: str, result: dict[str, Any]) -> str:
    if command == "check":
        before, rows, after = text.verdict(result), text.check_rows(result), []
    elif command == "claims":
        before, rows, after = [], text.claim_rows(result), text.claim_remarks(result)
    elif command == "simulate":
        before, rows, after = [], text.simulation_rows(result), []
    else:
        before, rows, after = [f"Wrote {result['output']}"], [], []
    notes = (textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in after + result["notes"])
    parts = "\n".join(textwrap.fill(line, 100) for line in before), text.aligned(rows), "\n".join(notes)
    return "\n\n".join(filter(None, parts))


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 for an answer, 1 when `claims` finds a violation, and 2 for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    if "--theta0" in words[:-1]:  # argparse would take -1,1 for an option
        i = words.index("--theta0")
        words[i : i + 2] = [f"--theta0={words[i + 1]}"]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    options = {name: value for name, value in vars(parser().parse_args(words)).items() if value is not None}
    command, as_json = options.pop("command"), options.pop("json")
    try:
        with redirect_stdout(sys.stderr):  # other libraries may print
            result = _answer(command, options)
    except (InputError, MemoryError) as error:
        print(f"sarsa: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("sarsa: interrupted", file=sys.stderr)
        return 130
    print(json.dumps(result, allow_nan=False) if as_json else _for_people(command, result))
    return int(any(claim["verdict"] == "violated" for claim in result.get("claims", [])))
