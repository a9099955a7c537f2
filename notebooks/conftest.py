import os

# nbval would compare a progress bar like any other output.
os.environ["SARSA_QUIET"] = "1"


def pytest_collectstart(collector):
    """Skip HTML, which holds pictures whose bytes vary between machines.

    A slider's titles are still compared, as its plain text.
    """
    if collector.path.suffix == ".ipynb":
        collector.skip_compare += ("text/html",)
