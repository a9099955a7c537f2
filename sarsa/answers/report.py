"""`report`: run the shipped notebook through papermill, and keep its outputs as one HTML page."""

import json
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sarsa.answers.answer import FORMAT
from sarsa.answers.text import Rows
from sarsa.common import InputError, write_whole
from sarsa.model.archives import save
from sarsa.model.mdp import Model
from sarsa.model.sources import load

OPTIONS = {
    "policy": {"beta", "epsilon", "radius"},
    "claims": {"only", "as_printed", "assume", "seed"},
    "runs": {
        "steps",
        "replicas",
        "seed",
        "theta0",
        "block",
        "schedule",
        "step_size",
        "offset",
        "workers",
        "scheduler",
    },
}
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>SARSA on {title}</title><link rel="icon" href="data:,"><style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 60rem; margin: 2rem auto;
        padding: 0 1rem; overflow-wrap: anywhere; }}
table {{ border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px; white-space: nowrap; }}
td, th {{ text-align: left; padding: .15rem 1rem .15rem 0; border-bottom: 1px solid #ddd; }}
img {{ max-width: 100%; }} .anchor-link, .prompt {{ display: none; }}
</style></head><body><h1>SARSA on {title}</h1>{body}</body></html>
"""


def html_table(rows: Rows) -> str:
    cells = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for i, row in enumerate(rows)
        for tag in ["td" if i else "th"]
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in cells) + "</table>"


def html_list(lines: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def execute(notebook: Path, parameters: dict[str, Any], folder: str | Path) -> Any:
    """Return the notebook as papermill executes it in the folder, over an encrypted link where there is one."""
    import papermill
    from traitlets.config import Config

    config = Config(KernelManager={"transport_encryption": "auto"})
    options = {"progress_bar": False, "config": config, "shutdown_kernel": "immediate"}
    return papermill.execute_notebook(notebook, None, parameters or None, cwd=folder, **options)


def report(model: str | Path | Model, path: str | Path, *, title: str | None = None, **options: Any) -> dict[str, Any]:
    """Write `check`, `check_claims` and `simulate` as one page that opens offline.

    The options are those of the three functions that the command line also has, with `scheduler` for the
    address of a Dask scheduler. A failed run leaves an existing page untouched.
    """
    try:
        import papermill
        from nbconvert import HTMLExporter
    except ImportError as error:
        raise InputError("a report needs papermill; install this package with its extra 'report' or 'all'") from error
    if unknown := set(options).difference(*OPTIONS.values()):
        raise InputError(f"a report has no option {min(unknown)!r}")
    if not Path(path).parent.is_dir() or Path(path).is_dir():
        raise InputError(f"cannot write {path}: it must name a file in a folder that exists")
    if Path(path).suffix.lower() in (".csv", ".npz", ".npy", ".tsv", ".txt"):
        raise InputError(f"{path} is named like a model or features; give the report a name that ends in .html")
    settings = {part: {name: options[name] for name in names & options.keys()} for part, names in OPTIONS.items()}
    with TemporaryDirectory() as folder:
        save(load(model), Path(folder, "model.npz"))
        parameters = {"model": str(Path(folder, "model.npz")), "settings": json.dumps(settings, default=list)}
        try:
            notebook = execute(Path(__file__).parents[1] / "report.ipynb", parameters, folder)
        except papermill.PapermillExecutionError as error:
            if error.ename != "InputError":
                raise
            raise InputError(error.evalue) from None
    for cell in notebook.cells:  # a warning is not part of the report
        cell.get("outputs", [])[:] = [output for output in cell.get("outputs", []) if output.output_type != "stream"]
    body, _ = HTMLExporter(template_name="basic", exclude_input=True, exclude_anchor_links=True).from_notebook_node(
        notebook
    )
    title = title or ("your model" if isinstance(model, Model) else Path(model).name)
    write_whole(path, PAGE.format(title=escape(title), body=body).encode(errors="replace"))
    return {"format": FORMAT, "output": str(path), "notes": []}
