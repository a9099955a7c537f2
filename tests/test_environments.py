"""Gym-style environments as people write them."""

import pytest

from sarsa.model.sources import environment_argument


@pytest.mark.parametrize(
    "text, value",
    [
        ("FALSE", False),
        ("false", False),
        ("True", True),
        ("None", None),
        ("null", None),
        ("(10,-5,-1)", (10, -5, -1)),
        ("10,-5,-1", (10, -5, -1)),
        ('["SF", "HG"]', ["SF", "HG"]),
        ("['SF', 'HG']", ["SF", "HG"]),
        ('{"a": [true, null]}', {"a": [True, None]}),
        ("3", 3),
        (".5", 0.5),
        ("1e3", 1000.0),
        ('"false"', "false"),
        ("8x8", "8x8"),
        ("2024-01-31", "2024-01-31"),
        ("maps/a b.txt", "maps/a b.txt"),
        ("print(1)", "print(1)"),
        ("", ""),
    ],
)
def test_an_argument_is_what_it_spells(text, value):
    assert repr(environment_argument(text)) == repr(value)
