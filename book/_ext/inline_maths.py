"""Let a long inline formula break across lines where TeX would break it. MathJax 3 sets each as one box."""

import re

from docutils import nodes
from sphinx.application import Sphinx

SHORT = 24  # characters of TeX: a piece shorter than this is not worth a break
TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
OPENERS = {"{", r"\left", r"\begin"}
CLOSERS = {"}", r"\right", r"\end"}
OPERATORS = {"=", "<", ">", "+", "-", r"\le", r"\leq", r"\ge", r"\geq", r"\approx", r"\preceq", r"\succeq"}
UNARY_AFTER = OPERATORS | {"^", "_", "(", "[", ",", r"\not", r"\{", ""}


def pieces(tex: str) -> list[str]:
    """Return the formula cut after relations, sums and differences that stand outside every group."""
    if re.search(r"\\(\w+style|color|over|choose)\b", tex):  # these act on all that follows them
        return [tex]
    found, start, depth, previous = [], 0, 0, ""
    for token in TOKEN.finditer(tex):
        depth += (token[0] in OPENERS) - (token[0] in CLOSERS)
        long_enough = token.end() - start >= SHORT and token.end() < len(tex.rstrip())
        if depth == 0 and token[0] in OPERATORS and previous not in UNARY_AFTER and long_enough:
            found.append(tex[start : token.end()] + "{}")  # the empty group keeps the operator's spacing
            start = token.end()
        previous = token[0]
    return [*found, tex[start:]]


def split(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format != "html":
        return
    for math in list(doctree.findall(nodes.math)):
        *first, last = (nodes.math(piece, piece) for piece in pieces(math.astext()))
        ending = nodes.inline("", "", last, classes=["unbroken"])
        after = math.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and (stops := re.match(r"[.,;:?)]+", after)):  # these must not start a line
            ending += nodes.Text(stops[0])
            math.parent.replace(after, nodes.Text(after[stops.end() :]))
        math.replace_self([*first, ending])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", split)
    return {"parallel_read_safe": True}
