"""An executable companion to Zou, Xu and Liang (2019). Only the names in `api.py`, and `sarsa.book`, are public.

They are imported on first use, so that the command line hears Ctrl-C while NumPy and SciPy load.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sarsa.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if find_spec(f"sarsa.{name}"):
            return import_module(f"sarsa.{name}")
        return getattr(import_module("sarsa.api"), name)

    def __dir__() -> list[str]:
        return import_module("sarsa.api").__all__
