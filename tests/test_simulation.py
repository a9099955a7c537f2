"""The simulator against enumeration, the Lyapunov limits, and its own plain definition."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numba import njit
from pytest import approx

import sarsa
from sarsa import Problem, Schedule, ring
from sarsa.model.policy import Softmax
from sarsa.simulation import lanes
from sarsa.simulation.plain import Setup
from sarsa.simulation.run import run
from sarsa.simulation.worlds import FiniteWorld, pick


def sparse_features():
    model, rng = sarsa.garnet(30, 5, 1), np.random.default_rng(0)
    return model.replace(features=rng.random((150, 70)) * (rng.random((150, 70)) < 0.03))


MODELS = {
    "three-states": lambda: "three-states",
    "ragged": lambda: "pump.csv",
    "episodic table": lambda: "gym:FrozenLake-v1",
    "nineteen features": lambda: sarsa.garnet(9, 5, 19),
    "one of each": lambda: sarsa.garnet(4, 1, 1),
    "sparse": sparse_features,
}


def both_paths(setup, steps):
    return [run(setup, np.array(steps), 37, 3, setup.theta_0, keep=True, compiled=c).iterates for c in (False, True)]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "block, epsilon, alpha", [(1, 0, Schedule(3, 2)), (3, 0.2, Schedule(0.7)), (50, 0.2, Schedule(2, 0))]
)
def test_the_kernel_follows_the_plain_path(data, name, block, epsilon, alpha):
    process = Problem(MODELS[name]()).process
    world, theta_0 = FiniteWorld(process), np.cos(np.arange(process.N)) / process.N
    plain, compiled = both_paths(Setup(world, Softmax(2, epsilon), 1, alpha, theta_0, block), [1, 2, 7, 130, 400])
    assert plain.std() > 1e-3 and np.abs(plain - compiled).max() < 1e-11


@pytest.mark.parametrize("block", [1, 3])
def test_constant_projection_does_not_underflow(block):
    world = FiniteWorld(Problem(sparse_features()).process)
    plain, compiled = both_paths(
        Setup(world, Softmax(50, 0.2 * (block > 1)), 1e-3, Schedule(1), np.zeros(70), block), [900]
    )
    assert np.linalg.norm(compiled, axis=-1).max() == approx(1e-3) and np.abs(plain - compiled).max() < 1e-12


def test_exp_is_within_its_stated_error():
    @njit
    def apply(x):
        for i in range(0, len(x), lanes.WIDTH):
            lanes.put(x, i, lanes.exp(lanes.load(x, i)))
        return x

    x = -np.concatenate([np.linspace(0, 700, 800_000), np.geomspace(1e-300, 1, 8_000)])
    assert np.abs(apply(x.copy()) / np.exp(x) - 1).max() < 1e-15
    assert apply(np.full(8, -np.inf)) == approx(np.exp(-700), abs=0, rel=1e-15)


def test_sampling_has_the_right_law_and_skips_impossible_outcomes():
    p = np.array([0, 0.3333, 0.0001, 0.2, 0.4665, 0])
    world = FiniteWorld(Problem(sarsa.from_arrays(np.tile(p, (6, 1, 1)), np.ones((6, 1)))).reachable)
    u = np.append((np.arange(200_000) + 0.5) / 200_000, [0, 1 - 2**-52])
    y, _ = world.step(np.zeros(len(u), int), np.zeros(len(u), int), u[:, None])
    for drawn in (y, pick(p, u)):
        counts = np.bincount(drawn, minlength=6) / len(u)
        assert counts == approx(p / p.sum(), abs=3e-5) and counts[0] == counts[5] == 0


@pytest.mark.parametrize("block, exact", [(1, 3.6017286915), (3, 3.6078241220)])
def test_agrees_with_enumeration(cli, block, exact):
    words = "simulate three-states --beta 5 --theta0 1,-1 --start 0 --step-size 2 --steps 5 --replicas 100000"
    result = cli(*words.split(), "--block", block)
    assert result["steps"][-1] == 5 and result["mse"][-1] == approx(exact, abs=4 * result["stderr"][-1])


@pytest.mark.parametrize(
    "options, scale, limit",
    [
        ({"step_size": 3, "offset": 10}, 50_000, 2.918105),
        ({"schedule": "constant", "step_size": 0.001}, 1000, 0.400717),
    ],
)
def test_agrees_with_the_lyapunov_limits(options, scale, limit):
    result = sarsa.simulate("three-states", beta=1, steps=50_000, replicas=4096, **options)
    assert result["mse"][-1] * scale == approx(limit, abs=4 * result["stderr"][-1] * scale)
    assert result["prediction"][-1] * scale == approx(limit, rel=1e-3)
    assert result["bounds"]["paper"] is None and np.all(np.array(result["bounds"]["sharp"]) > result["mse"])


def test_the_paper_bound_follows_the_steps():
    def paper(**options):
        return sarsa.simulate("three-states", steps=30, replicas=2, **options)["bounds"]["paper"]

    fitted = paper(block=4)
    assert fitted[0] is None and fitted[-1] is None and fitted[3] > 0
    assert paper(block=4, schedule="constant", step_size=0.1)[3] > 0
    assert paper(block=4, schedule="constant", step_size=1) is None
    assert paper(block=2, step_size=2, offset=0) is None and paper(block=2, theta0=[3, 0]) is None


def test_numbers_do_not_depend_on_threads_chunks_or_workers(cli):
    from distributed import LocalCluster

    words = ["simulate", "garnet", "--steps", 300, "--replicas", 1100, "--seed", 5, "--block", 2]
    one = cli(*words, "--workers", 1)
    assert one == cli(*words, "--workers", 3) != cli(*words, "--seed", 6)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert one == cli(*words, "--scheduler", cluster.scheduler_address)
    few, many = (sarsa.simulate("garnet", steps=50, replicas=n, iterates=True) for n in (3, 70))
    assert np.array_equal(few["iterates"], many["iterates"][:, :3])
    errors = np.sum((many["iterates"] - sarsa.check("garnet")["theta_star"]) ** 2, axis=-1)
    assert many["mse"] == approx(errors.mean(axis=1)) and many["stderr"] == approx(errors.std(axis=1, ddof=1) / 70**0.5)


def test_a_users_policy_and_sampler():
    mine = sarsa.Policy(lambda q: np.exp(q) / np.exp(q).sum(axis=-1, keepdims=True), C=0.45)
    options = {"steps": 200, "replicas": 8, "step_size": 3, "block": 2}
    ours = sarsa.simulate("three-states", beta=1, **options)
    assert sarsa.simulate("three-states", policy=mine, **options)["mse"] == approx(ours["mse"])
    with pytest.raises(sarsa.InputError, match="summing to 1"):
        sarsa.check("three-states", policy=sarsa.Policy(np.exp))
    result = sarsa.simulate(ring(), steps=4000, replicas=400, theta0=sarsa.check(ring())["theta_star"])  # no transient
    assert result["mse"][-1] == approx(result["prediction"][-1], abs=4 * result["stderr"][-1])
    assert result["bounds"]["sharp"] is None
    blind = sarsa.simulate(replace(ring(), density=None), steps=10, replicas=3, radius=2, iterates=True)
    assert blind["mse"] is None and blind["iterates"].shape == (len(blind["steps"]), 3, 3)


def test_check_does_not_import_the_compiler():
    script = "import sys, sarsa; sarsa.check('three-states'); assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_it_runs_where_no_cache_can_be_written():
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    script = (
        "import sarsa; from sarsa.simulation.kernel import compiled;"
        "sarsa.simulate('three-states', steps=9, block=2);"
        "assert 'Null' in repr(compiled(2, 2, 2, False, True, False)._cache)"
    )
    assert subprocess.run([sys.executable, "-c", script], env=env).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_stops_on_ctrl_c(monkeypatch):
    import termios

    monkeypatch.delenv("SARSA_QUIET", raising=False)
    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (24, 80))
    command = [sys.executable, "-m", "sarsa", "simulate", "garnet", "--steps", "1e10"]
    with subprocess.Popen(
        command, stderr=writer, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        os.close(writer)
        try:
            seen = b""
            while b"step/s" not in seen:
                seen += os.read(reader, 1000)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=30) == 130
        finally:
            child.kill()
