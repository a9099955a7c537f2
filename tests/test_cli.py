"""The commands as people see them, without --json."""

import pytest

from sarsa.cli import main


@pytest.mark.parametrize(
    "words, phrases",
    [
        ("check three-states", ["theorems apply", "(0.663773, 0.515992)", "w_s = 0.238 is positive"]),
        ("check two-traps.csv", ["promise nothing", "2 recurrent classes"]),
        ("claims three-states --only 16,71,80", ["Lemma 3", "holds trivially", "holds, repaired", "errata"]),
        ("claims three-states --beta 1 --only 21", ["not applicable", "Assumption 2 fails"]),
        ("simulate three-states --steps 100", ["Monte Carlo", "certified", "\n100 "]),
    ],
)
def test_plain_output(capsys, data, words, phrases):
    assert main(words.split()) == 0
    out = capsys.readouterr().out
    assert [phrase for phrase in phrases if phrase not in out] == []
