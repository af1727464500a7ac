"""The summary of a fit: its table's list of traits, and the notes below the table."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from pynetreg.communities.mixing import find_assortative_variables
from pynetreg.communities.problem import CommunityProblem
from pynetreg.communities.sbm.partitions import compute_overlap, count_communities
from pynetreg.communities.sbm.search import Selection
from pynetreg.communities.sbm.tuning import LIKELIHOOD_TOLERANCE
from pynetreg.network.display import disable_mathjax

MAX_ROWS = 30
MAX_LISTED_NAMES = 3
MIN_LISTED_EFFECT = 0.3  # standard deviations


@dataclass(frozen=True, repr=False, eq=False)
class CommunitySummary:
    """A table with a row for each community, which prints as text and renders in a notebook."""

    title: str
    table: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        rows = self.table.head(MAX_ROWS).reset_index().to_string(index=False)
        return "\n".join([self.title, rows, *self.notes])

    def _repr_html_(self) -> str:
        rows = self.table.head(MAX_ROWS).reset_index().to_html(index=False, border=0)
        return disable_mathjax(
            f"<p>{escape(self.title)}</p>{rows}<p>{escape(' '.join(self.notes))}</p>"
        )


def format_traits(profile: pd.DataFrame, columns: list[str], K: int) -> list[str]:
    """Return each community's largest effects in ``profile``, by sign and name."""
    factors = pd.Series([name.rpartition("[")[0] for name in columns], columns)
    is_binary = (factors != "") & (factors.map(factors.value_counts()) == 2)
    binary_levels = set(factors.index[is_binary])
    traits: list[list[str]] = [[] for _ in range(K)]
    for (community, name), effect in profile["effect"].items():
        # A binary factor is listed once, by its over-represented level.
        if abs(effect) >= MIN_LISTED_EFFECT and (effect > 0 or name not in binary_levels):
            traits[community - 1].append(f"{'+' if effect > 0 else '-'}{name}")
    return [" ".join(names[:MAX_LISTED_NAMES]) for names in traits]


def describe_sources(problem: CommunityProblem, selection: Selection) -> Iterator[str]:
    """Yield notes on the evidence from the links and the contribution of the covariates."""
    criteria = selection.criteria
    if max(criteria.values()) <= 0 and "covariates" not in criteria:
        yield "The links show no community structure beyond chance."
    elif selection.source == "covariates" and "links" in criteria:
        if criteria["links"] <= LIKELIHOOD_TOLERANCE:
            yield "The links show no community structure beyond chance: the covariates decide."
        else:
            yield "The covariates decide. The links show other, weaker communities: see .views."
    elif "both" in criteria:
        link_codes = problem.get_codes(selection, "links")
        if selection.source == "links":
            yield "The covariates did not help to fit the links, so the links decide."
            is_placed = problem.has_data & (problem.selector.core.degrees == 0)
            if is_placed.any():
                yield (
                    f"The covariates only place {np.count_nonzero(is_placed):,} node(s) that are "
                    "isolates or in small components."
                )
        elif criteria["links"] <= 0:
            yield "The covariates helped: the links alone show no communities beyond chance."
        else:
            overlap = compute_overlap(link_codes, selection.best.labels)
            yield (
                f"The covariates helped to fit the links. Without them, {overlap:.0%} of the "
                "linked nodes are grouped alike: see .views."
            )
    if problem.table is not None and problem.graph.arc_count:
        variables = find_assortative_variables(problem.graph.union, problem.table)
        if len(variables):
            descriptions = [
                f"{name} ({r:.2f})" for name, r in variables.head(MAX_LISTED_NAMES).items()
            ]
            yield f"Ties also follow {', '.join(descriptions)}, by assortativity."


def describe_network(
    problem: CommunityProblem, selection: Selection, codes: np.ndarray
) -> Iterator[str]:
    """Yield notes on dropped directions, two modes, pooled fragments and unlabelled nodes."""
    graph = problem.graph
    if problem.net.directed:
        yield "The direction of ties was dropped: groups that differ only in direction don't show."
    if selection.best.data.modes is not None:
        yield "The network has two modes, and a community holds nodes of both."
    elif selection.source == "links" and problem.selector.core.modes is not None:
        yield "These are the network's two modes: it shows no communities that hold both."
    if problem.covariates is None and count_communities(codes[graph.fragments]) == 1:
        fragment_code = codes[graph.fragments][0]
        has_only_fragments = not (
            (codes == fragment_code) & ~graph.fragments & (graph.degrees > 0)
        ).any()
        if has_only_fragments and len(np.unique(graph.components[graph.fragments])) > 1:
            yield (
                f"Community {fragment_code + 1} only pools components "
                "that have no link between them."
            )
    if (codes < 0).any():
        yield f"Nothing is known of {np.count_nonzero(codes < 0):,} node(s), which have no label."
