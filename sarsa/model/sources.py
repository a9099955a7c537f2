"""From the name of a model to the model."""

import ast
import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sarsa.common import InputError
from sarsa.model import archives
from sarsa.model.adapters import from_gymnasium
from sarsa.model.examples import BUILT_IN
from sarsa.model.mdp import Model


def load(
    source: str | Path | Model,
    *,
    gamma: float | None = None,
    start: Any = None,
    features: Any = None,
    env_args: Mapping[str, Any] | None = None,
) -> Model:
    """Return a built-in model, `gym:ID`, or the model in a `.npz` or `.csv` file.

    `gamma`, `start` and `features` are as in `Model.replace`; `features` may also name a `.npy` or `.csv`
    file. `env_args` go to Gymnasium.
    """
    if str(source).startswith("gym:"):
        model = _environment(str(source).removeprefix("gym:"), env_args or {})
    elif env_args:
        raise InputError("environment arguments apply only to a gym:ID model")
    elif isinstance(source, Model):
        model = source
    elif source in BUILT_IN:
        model = BUILT_IN[str(source)]()
    else:
        with _reading(source) as path:
            if path.suffix.lower() == ".npz":
                model = archives.read_model(path)
            elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
                from sarsa.model import tables  # pandas is slow to import

                model = tables.read_model(path)
            else:
                raise InputError(f"a model is a .csv or .npz file, gym:ID, or one of {', '.join(BUILT_IN)}")
    if isinstance(features, str | Path):
        with _reading(features) as path:
            from sarsa.model import tables

            binary = path.suffix.lower() == ".npy"
            model = model.replace(
                features=archives.read_features(path) if binary else tables.read_features(path, model)
            )
        features = None
    return model.replace(gamma=gamma, start=start, features=features)


def environment_argument(text: str) -> Any:
    """Return the value that the text spells in JSON or Python, with true, false and none in any case; else the text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.strip().lower() in words:
        return words[text.strip().lower()]
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError), warnings.catch_warnings(action="ignore"):
            return parse(text)
    return text


@contextmanager
def _reading(name: str | Path) -> Iterator[Path]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield Path(name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _environment(name: str, arguments: Mapping[str, Any]) -> Model:
    try:
        import gymnasium
    except ImportError as error:
        raise InputError("gym:ID needs Gymnasium; install this package with its extra 'gym' or 'all'") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(name, **arguments)
    except Exception as error:  # an environment's constructor may raise anything
        raise InputError(f"Gymnasium cannot make {name!r}: {type(error).__name__}: {error}") from error
    with closing(env):
        return from_gymnasium(env)
