"""A network's summary, as text and as HTML."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pynetreg.linalg.csr import CSRMatrix

_MAX_DISPLAYED_LAYERS = 10


def _count_edges(A: CSRMatrix, directed: bool) -> int:
    """Count the arcs, or the undirected edges with each loop once."""
    return A.nnz if directed else (A.nnz + A.loop_count) // 2


def _format_count(count: int, noun: str) -> str:
    """Format `count` with `noun`, pluralized unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_headline(net: Any) -> str:
    """Format a line such as: undirected, 61 nodes, 5 layers, 620 edges, coupling 1."""
    edge_noun = "arc" if net.directed else "edge"
    headline_fields = ["directed" if net.directed else "undirected"]
    if not all(A.unweighted for A in net.matrices):
        headline_fields.append("weighted")
    headline_fields.append(_format_count(net.n_nodes, "node"))
    if net.n_layers > 1:
        headline_fields.append(_format_count(net.n_layers, "layer"))
    headline_fields.append(
        _format_count(sum(_count_edges(A, net.directed) for A in net.matrices), edge_noun)
    )
    if net.inter_layer is not None:
        headline_fields.append(
            _format_count(_count_edges(net.inter_layer, net.directed), f"inter-layer {edge_noun}")
        )
    if net.n_layers > 1:
        weights = np.unique(net.coupling[~np.eye(net.n_layers, dtype=bool)])
        if len(weights) > 1:
            headline_fields.append(f"coupling {weights[0]:g} to {weights[-1]:g}")
        else:
            headline_fields.append(f"coupling {weights[0]:g}" if weights[0] else "no coupling")
    return "Network: " + ", ".join(headline_fields)


def _build_layer_table(net: Any) -> tuple[pd.DataFrame, str]:
    """Return the counts of the displayed layers, and a note with the number of omitted layers."""
    rows = []
    for layer, A in zip(net.layers, net.matrices[:_MAX_DISPLAYED_LAYERS]):
        is_linked = np.diff(A.csr.indptr) > 0
        if not A.symmetric:
            is_linked[A.csr.indices] = True
        rows.append((str(layer), f"{_count_edges(A, net.directed):,}", f"{is_linked.sum():,}"))
    table = pd.DataFrame(
        rows, columns=["layer", "arcs" if net.directed else "edges", "linked nodes"]
    )
    hidden_count = net.n_layers - len(rows)
    return table, f"and {_format_count(hidden_count, 'more layer')}" if hidden_count else ""


def format_text(net: Any) -> str:
    """Format the summary as plain text."""
    lines = [format_headline(net)]
    if net.n_layers > 1:
        table, note = _build_layer_table(net)
        lines += [table.to_string(index=False), note]
    return "\n".join(filter(None, [*lines, net.stack.note]))


def format_html(net: Any) -> str:
    """Format the summary as HTML, with the names escaped."""
    body = f"<p>{escape(format_headline(net))}</p>"
    if net.n_layers > 1:
        table, note = _build_layer_table(net)
        body += table.to_html(index=False, border=0) + (f"<p>{note}</p>" if note else "")
    if net.stack.note:
        body += f"<p>{escape(net.stack.note)}</p>"
    return disable_mathjax(body)


def disable_mathjax(body: str) -> str:
    """Wrap HTML so that no name in it is typeset as mathematics."""
    # These classes keep MathJax 2 and 3 from typesetting a name such as $x$. JupyterLab scans for
    # dollar signs separately, so each is also wrapped in a span.
    body = body.replace("$", "<span>$</span>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
