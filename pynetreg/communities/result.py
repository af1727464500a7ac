"""The result of fit_communities."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynetreg._utils.parallel import limit_blas_threads
from pynetreg._utils.progress import ProgressBar
from pynetreg._utils.validation import check_count, check_number
from pynetreg.communities.mixing import compute_block_means
from pynetreg.communities.prediction import predict_labels
from pynetreg.communities.problem import CommunityProblem
from pynetreg.communities.profile import build_profile, find_shared_columns
from pynetreg.communities.sbm.partitions import count_communities, get_sizes
from pynetreg.communities.sbm.search import Selection
from pynetreg.communities.sbm.tuning import MAX_COMMUNITIES
from pynetreg.communities.stability import find_retained_nodes
from pynetreg.communities.summary import (
    MAX_ROWS,
    CommunitySummary,
    describe_network,
    describe_sources,
    format_traits,
)
from pynetreg.data.covariates import build_covariate_matrix

MAX_LEVELS = 10
DEFAULT_RESAMPLES = 10
LARGE_NETWORK_RESAMPLES = 3
LARGE_NETWORK_EDGES = 100_000


class Communities:
    """Community labels and their diagnostics, from :func:`fit_communities`. It is read-only.

    Examples
    --------
    >>> import networkx as nx
    >>> from pynetreg import fit_communities
    >>> fit = fit_communities(nx.barbell_graph(4, 0), [3, 1, 2, 2, 8, 9, 7, 8])
    >>> fit.blocks.to_numpy()
    array([[1.    , 0.0625],
           [0.0625, 1.    ]])
    >>> fit.profile(alpha=1)["mean"].tolist()
    [2.0, 8.0]
    """

    def __init__(self, problem: CommunityProblem, selection: Selection, K: int | None) -> None:
        self._problem = problem
        self._selection = selection
        self._given_K = K
        self._labels = problem.get_labels(selection, selection.source, K)
        self._codes = self._labels.cat.codes.to_numpy(np.intp)
        self._categories = pd.Index(self._labels.cat.categories, name="community")
        self._retained_masks: dict[int, np.ndarray] = {}  # by resample
        self._levels: dict[int, Communities] = {}  # by K, without this fit

    @property
    def labels(self) -> pd.Series:
        """Each node's community, 1..K. Missing for a node without edges or covariates."""
        return self._labels.copy()

    @property
    def probabilities(self) -> pd.DataFrame:
        """The model's posterior, nodes x communities.

        It is overconfident on real networks, where the model is misspecified: see
        :meth:`compute_stability`.
        """
        model_codes = self._problem.get_codes(self._selection, self.source)
        order = pd.unique(model_codes[model_codes >= 0])
        posterior = np.zeros((len(model_codes), len(self._categories)))
        posterior[:, : len(order)] = self._selection.best.posterior[:, order]
        posterior[model_codes < 0] = np.nan
        posterior /= posterior.sum(axis=1, keepdims=True)
        return pd.DataFrame(posterior, self._labels.index, self._categories)

    @property
    def views(self) -> pd.DataFrame:
        """Labels from ``"both"`` sources, the ``"links"`` alone and the ``"covariates"`` alone.

        A source that was not given has no column, and then neither has ``"both"``.
        """
        views = {
            source: self._problem.get_labels(self._selection, source, self._given_K)
            for source in ("both", "links", "covariates")
            if source in self._selection.fits
        }
        return pd.DataFrame(views)

    @property
    def source(self) -> str:
        """The column of :attr:`views` that equals :attr:`labels`."""
        return self._selection.source

    @cached_property
    def _mixing(self) -> tuple[np.ndarray, float]:
        """The block means and the modularity."""
        return compute_block_means(self._problem.net, self._codes, len(self._categories))

    @property
    def blocks(self) -> pd.DataFrame:
        """The mean weight from a node of the row's community to one of the column's.

        Without weights, that is the fraction of pairs that are linked. Layers are summed.
        """
        return pd.DataFrame(self._mixing[0], self._categories, self._categories, copy=True)

    @property
    def modularity(self) -> float:
        """Newman's modularity, on the layers' sum without directions, loops or negative weights."""
        return self._mixing[1]

    @property
    def criterion(self) -> float:
        """The penalised log-likelihood that chose this fit, in nats per node. 0 under the null."""
        return self._selection.criteria[self.source] / len(self._codes)

    @cached_property
    def _level_counts(self) -> list[int]:
        """This fit's K, and a geometric grid from 2 to three times that."""
        K = len(self._categories)
        max_K = min(
            max(3 * K, MAX_LEVELS + 1), MAX_COMMUNITIES, int(self._problem.has_data.sum()) // 2
        )
        level_counts: list[int] = []
        for grid_value in np.geomspace(2, max(max_K, 2), MAX_LEVELS):
            level_counts.append(max(round(grid_value), level_counts[-1] + 1 if level_counts else 2))
        level_counts.remove(min(level_counts, key=lambda level_K: abs(np.log(level_K / K))))
        return sorted({K, *(level_K for level_K in level_counts if level_K <= max_K)})

    @property
    def levels(self) -> pd.DataFrame:
        """At most ten resolutions by ``K``, coarse to fine, each fitted on first use.

        The columns are the ``criterion``, the ``modularity``, and whether the row is the
        ``chosen`` one, which is this fit.
        """
        fits = [self.get_level(K) for K in ProgressBar(self._level_counts, desc="Levels")]
        rows = [(fit.criterion, fit.modularity, fit is self) for fit in fits]
        index = pd.Index(self._level_counts, name="K")
        return pd.DataFrame(rows, index, ["criterion", "modularity", "chosen"])

    @limit_blas_threads
    def get_level(self, K: int) -> Communities:
        """The fit in one row of :attr:`levels`. No other row is fitted.

        Parameters
        ----------
        K : int
            The number of communities of that row.

        Returns
        -------
        Communities
        """
        K = check_count(K, "K")
        if K not in self._level_counts:
            raise ValueError(
                f"K is {K}, and the levels have K = {', '.join(map(str, self._level_counts))}. "
                f"Choose one of those, or call fit_communities with K={K}."
            )
        if len(self._categories) == K:
            return self
        if K not in self._levels:
            # The modes would be the same partition at every level, under another null model.
            selection = self._problem.selector.select_fits(K, allow_modes=False)
            self._levels[K] = Communities(self._problem, selection, K)
        return self._levels[K]

    @limit_blas_threads
    def compute_stability(self, n_resamples: int = DEFAULT_RESAMPLES) -> pd.Series:
        """Each node's fraction of resampled networks in which it keeps its community.

        A resample drops a tenth of the edges and is refitted, estimating K unless K was given. Its
        communities are matched one to one with this fit's, by the largest overlap.

        Parameters
        ----------
        n_resamples : int, default 10
            Each costs one fit. They are seeded by the fit's ``rng``, and cached.

        Returns
        -------
        Series of float
            Indexed by node. Missing for a node without a label. Covariates are not resampled, so
            judge a node without edges by its probability.
        """
        indices = range(check_count(n_resamples, "n_resamples"))
        for index in ProgressBar(
            [i for i in indices if i not in self._retained_masks], desc="Stability"
        ):
            self._retained_masks[index] = find_retained_nodes(
                self._problem, self._codes, self._given_K, index
            )
        retention_rates = np.mean([self._retained_masks[index] for index in indices], axis=0)
        return pd.Series(retention_rates, self._labels.index, name="stability").where(
            self._codes >= 0
        )

    @property
    def _summary_resample_count(self) -> int:
        """The number of resamples for the summary, which is lower for large networks."""
        is_large = self._problem.graph.arc_count > 2 * LARGE_NETWORK_EDGES
        return LARGE_NETWORK_RESAMPLES if is_large else DEFAULT_RESAMPLES

    def to_frame(self) -> pd.DataFrame:
        """A row for each node: its ``label``, that label's ``probability``, and its ``stability``.

        The stability is from ten resamples, or from three if there are over 100,000 edges.
        """
        probability = self.probabilities.to_numpy()[np.arange(len(self._codes)), self._codes]
        stability = self.compute_stability(self._summary_resample_count)
        return pd.DataFrame(
            {"label": self.labels, "probability": probability, "stability": stability}
        )

    def profile(self, data: Any = None, *, top: int = 5, alpha: float = 0.05) -> pd.DataFrame:
        """The columns of a table that differ significantly between each community and the rest.

        Each community is compared with the other nodes by Wilcoxon's rank-sum test, or by Fisher's
        exact test where most of a column is one value, with Holm's adjustment over all pairs of a
        community and a column. A column that shaped the labels passes the same filter, but the
        test is not valid for it: it is marked ``descriptive``, and has no p-value. Where the
        links decide, nodes without an edge are left out, since their covariates placed them.

        Parameters
        ----------
        data : array, sparse matrix or DataFrame, optional
            A row for each node, also of columns kept out of the fit. By default, the covariates.
        top : int, default 5
            The maximum number of columns listed for a community.
        alpha : float, default 0.05
            The largest adjusted p-value to list. With 1, nothing is filtered.

        Returns
        -------
        DataFrame
            By community and covariate, the largest effects first: the ``mean`` there and
            ``elsewhere``, their difference in standard deviations as ``effect``, its
            ``std_error``, the adjusted ``p_value``, and ``descriptive``.
        """
        top = check_count(top, "top")
        if not 0 < check_number(alpha, "alpha") <= 1:
            raise ValueError(f"alpha must be above 0 and at most 1, got {alpha}.")
        if isinstance(data, int):
            raise TypeError(f"data must be a table. For the number of rows, use top={data}.")
        problem = self._problem
        table = problem.table
        if data is not None:
            nodes = problem.net.node_index
            table = build_covariate_matrix(data, nodes, name="data", allow_missing=True)
        if table is None or not table.columns:
            raise ValueError("There are no columns to profile. Give profile a table as data.")
        codes = self._codes
        is_fitted = np.full(len(table.columns), data is None)
        if data is not None and problem.table is not None:
            is_fitted = find_shared_columns(table, problem.table)
        if self.source == "links" and problem.covariates is not None:
            codes = np.where(problem.graph.degrees > 0, codes, -1)
            is_fitted[:] = False
        profile = build_profile(table, codes, is_fitted)
        profile = profile[profile["p_value"] <= alpha].groupby(level="community").head(top)
        return profile.assign(p_value=profile["p_value"].mask(profile["descriptive"]))

    def summary(self) -> CommunitySummary:
        """The communities' sizes, stability and traits, and whether the covariates helped.

        The stability is that of :meth:`to_frame`, so the first call refits the model.
        """
        problem = self._problem
        K = len(self._categories)
        resample_count = self._summary_resample_count
        stability = self.compute_stability(resample_count)
        is_weighted = problem.net.n_layers > 1 or not problem.net.matrices[0].unweighted
        columns = {
            "nodes": get_sizes(self._codes, K),
            "stability": stability.groupby(self._labels, observed=False).mean().to_numpy(),
            "mean weight" if is_weighted else "density": self._mixing[0].diagonal(),
        }
        table = pd.DataFrame(columns, self._categories).round(3)
        if problem.table is not None:
            table["set apart by"] = format_traits(self.profile(top=6), problem.table.columns, K)

        notes = list(describe_sources(problem, self._selection))
        if K > 1 and problem.graph.arc_count:
            notes.append(
                f"{(stability.dropna() == 1).mean():.0%} of the nodes keep their community in all "
                f"{resample_count} refits without a tenth of the links."
            )
        if K > 1 and self.modularity < 0:
            notes.append("These communities link more between than within: see .blocks.")
        notes += describe_network(problem, self._selection, self._codes)
        if K > MAX_ROWS:
            notes.append(f"The first {MAX_ROWS} communities are shown.")
        return CommunitySummary(repr(self), table, tuple(notes))

    @limit_blas_threads
    def predict(self, Adj: Any, Covariate: Any = None) -> pd.Series:
        """Label the new nodes of an extended network. The fitted nodes keep their labels.

        Parameters
        ----------
        Adj : network
            Old and new nodes, matched by name. In an unlabelled matrix, old nodes come first.
        Covariate : array, sparse matrix or DataFrame, optional
            A row for every node of `Adj`, old or new. If omitted, only the links are used.

        Returns
        -------
        Series of category 1..K
            Missing for a new node with no covariates and no path to a fitted one.
        """
        return predict_labels(self._labels, self._problem.net.node_index, Adj, Covariate)

    def __repr__(self) -> str:
        source = "links and covariates" if self.source == "both" else f"the {self.source}"
        return (
            f"Communities: {count_communities(self._codes)} among {len(self._codes):,} nodes, "
            f"from {source}; modularity {self.modularity:.3f}"
        )
