"""The chapters to download, in the Markdown that any notebook viewer shows, and the files that Binder needs.

Their links lead to the published site: BOOK_URL, or else the GitHub Pages address of BOOK_REPOSITORY.
With neither, a link to another page becomes plain words.
"""

import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from pybtex.database import parse_file
from pybtex.richtext import Text
from sphinx.application import Sphinx

PYTHON = "3.11"  # for Binder, whose default is too old for the package
FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}
INSTALL = """# On Colab, or wherever else the package is missing, this installs it.
from importlib.util import find_spec

if not find_spec("sarsa"):
    %pip install -q "{requirement}\""""
INSTALL_BY_HAND = (
    "To run this chapter you need Python 3.11 or later and the package `sarsa`. "
    'Install it with `pip install ".[chapters]"` in the folder of its source.'
)


@dataclass(frozen=True)
class Book:
    """What a chapter refers to: each label's page and anchor, and each cited work's authors and year."""

    repository: str
    url: str
    labels: Mapping[str, tuple[str, str]]
    works: Mapping[str, tuple[str, str]]

    @property
    def requirement(self) -> str:
        return f"sarsa[chapters] @ git+{self.repository}"

    def link(self, words: str, target: str) -> str:
        if re.match(r"\w+:", target):
            return f"[{words}]({target})"
        if target.lstrip("#") in self.labels:
            page, anchor = self.labels[target.lstrip("#")]
        else:
            path, _, anchor = target.partition("#")
            page = posixpath.normpath(posixpath.join("notebooks", posixpath.splitext(path)[0])).lstrip("/")
        return f"[{words}]({self.url}/{page}.html#{anchor})".replace("#)", ")") if self.url else words

    def role(self, name: str, content: str) -> str:
        if name.startswith("cite"):
            works = [self.works[key.strip()] for key in content.split(",")]
            if name == "cite:t":
                return ", ".join(f"{authors} ({year})" for authors, year in works)
            return "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"
        titled = re.fullmatch(r"(.+?) <(.+)>", content)
        words, target = titled.groups() if titled else (content, content)
        if name == "eq":
            return f"({target.removeprefix('eq-').upper()})"
        if name in ("ref", "doc", "prf:ref"):
            return self.link(words if titled else name_of(target), target)
        return f"`{words.lstrip('~')}`"


def name_of(label: str) -> str:
    """Return "Lemma 3" for `lemma-3`."""
    return label.replace("-", " ").title()


def site_url(repository: str) -> str:
    match = re.fullmatch(r"https://github\.com/([^/]+)/([^/]+)", repository)
    return os.environ.get("BOOK_URL", f"https://{match[1].lower()}.github.io/{match[2]}" if match else "").rstrip("/")


def read_works(path: Path) -> dict[str, tuple[str, str]]:
    works = {}
    for key, entry in parse_file(path, encoding="utf-8").entries.items():
        surnames = [" ".join(person.prelast_names + person.last_names) for person in entry.persons["author"]]
        *others, last = (Text.from_latex(surname).render_as("text") for surname in surnames)
        works[key] = (f"{', '.join(others)} and {last}" if others else last, entry.fields["year"])
    return works


def _directive(match: re.Match[str]) -> str:
    kind, title, options, body = match["kind"], match["title"].strip(), match["options"], match["body"].strip()
    body = plain_directives(body)
    if kind == "dropdown":
        return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>\n"
    if kind.startswith("prf:"):
        label = re.search(r":label: (.*)", options)
        name = name_of(label[1] if label else kind.removeprefix("prf:"))
        title = f"{name} ({title})." if title else f"{name}."
    if kind == "grid":  # its argument counts columns
        return body + "\n"
    heading = title or kind.title()
    if page := re.search(r":link: (.*)", options):
        heading = f"[{heading}]({page[1]})"
    return f"**{heading}**\n\n{body}\n"


def plain_directives(text: str) -> str:
    opening = r"^(?P<fence>:{3,}|`{3,})\{(?P<kind>[\w:-]+)\}(?P<title>[^\n]*)\n(?P<options>(?::[\w-]+:[^\n]*\n)*)"
    return re.sub(opening + r"(?P<body>.*?)^(?P=fence)$", _directive, text, flags=re.MULTILINE | re.DOTALL)


def plain_markdown(text: str, book: Book) -> str:
    """Rewrite Sphinx's directives, roles, labels and links."""
    text = plain_directives(text)
    text = re.sub(r"^\([\w-]+\)=\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\$\$ *\(eq-(\w+)\)", lambda match: rf"\qquad \text{{({match[1].upper()})}}$$", text)
    maths_or_link = r"\$\$.+?\$\$|\$[^$]+\$|\[([^][]+)\]\(([^()\s]+)\)"
    text = re.sub(maths_or_link, lambda m: book.link(m[1], m[2]) if m[1] else m[0], text, flags=re.DOTALL)
    return re.sub(r"\{([\w:]+)\}`([^`]+)`", lambda match: book.role(match[1], match[2]), text)


def downloadable(source: Path, book: Book) -> Any:
    notebook = nbformat.read(source, 4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, book)
        elif FOLDED & set(cell.metadata.get("tags", [])):
            cell.metadata["jupyter"] = {"source_hidden": True}
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "text/markdown" in data:
                data["text/markdown"] = plain_markdown(data["text/markdown"], book)
            if "image/png" in data:
                data.pop("text/html", None)  # a viewer disables a slider until the reader has run its cell
    if book.repository:
        install = nbformat.v4.new_code_cell(INSTALL.format(requirement=book.requirement), id="install")
    else:
        install = nbformat.v4.new_markdown_cell(INSTALL_BY_HAND, id="install")
    notebook.cells.insert(0, install)
    return notebook


def write_binder_files(folder: Path, book: Book) -> None:
    (folder / "runtime.txt").write_text(f"python-{PYTHON}\n", encoding="utf-8")
    (folder / "requirements.txt").write_text(f"{book.requirement}\n", encoding="utf-8")


def finish(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    env: Any = app.env
    labels = dict(env.get_domain("std").anonlabels)
    labels |= {label: (statement["docname"], label) for label, statement in env.proof_list.items()}
    repository = app.config.book_repository
    book = Book(repository, site_url(repository), labels, read_works(Path(app.srcdir, "book/references.bib")))
    for page in env.found_docs:
        if page.startswith("notebooks/"):
            notebook = downloadable(Path(app.srcdir, f"{page}.ipynb"), book)
            nbformat.write(notebook, Path(app.outdir, f"_sources/{page}.ipynb"))
    if repository:
        write_binder_files(Path(app.outdir), book)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", finish)
    return {"parallel_read_safe": True}
