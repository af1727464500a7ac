"""The Network: named nodes in one or more layers."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.data.alignment import NodeIndex
from pynetreg.data.names import find_positions, format_names, to_flat_index
from pynetreg.linalg.csr import CSRMatrix
from pynetreg.linalg.supra_adjacency import SupraAdjacency, is_symmetric
from pynetreg.network import display, export, transforms
from pynetreg.network.convert import supra_blocks
from pynetreg.network.convert.dispatch import convert_to_stack
from pynetreg.network.convert.edge_table import EdgeOptions
from pynetreg.network.convert.incidence import convert_incidence
from pynetreg.network.convert.nominations import SurveyOptions, convert_table
from pynetreg.network.coupling import build_coupling_matrix
from pynetreg.network.stack import LayerStack, with_nodes
from pynetreg.network.transforms import symmetrize_matrix


class _DefaultFloat(float):
    """A default value that is distinguishable, by identity, from an equal argument."""


_DEFAULT_COUPLING = _DefaultFloat(1)


class Network:
    r"""A network of N nodes in L layers, which is immutable.

    With :math:`A_\ell` the adjacency matrix of layer :math:`\ell` and W the coupling, its
    supra-adjacency matrix is

    .. math:: B = \operatorname{blockdiag}(A_1, \dots, A_L) + W \otimes I_N + D,

    where D holds any inter-layer edges that were given as data. Entry (i, j) is the weight of the
    arc from i to j.

    Parameters
    ----------
    layers : matrix, graph, or a list or dict of them
        An array, a SciPy sparse matrix, a labelled square DataFrame, a networkx or igraph graph,
        an L x N x N array, or a list or dict of layers. Layers are matched by node name, and
        every node is in every layer. The data are copied.
    coupling : float or array of shape (L, L), default 1.0
        The weight between a node's copies in two layers. A matrix has a zero diagonal; a
        DataFrame is matched by layer name. If `layers` is a Network, the default is its coupling.
    nodes : sequence, optional
        Names for the rows of an unlabeled matrix. For nodes that have names: their order, with any
        isolates to add.
    symmetrize : {"sum", "mean", "max"}, optional
        Make the network undirected, as :meth:`symmetrize` does.

    Examples
    --------
    >>> from pynetreg import Network
    >>> work = [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    >>> lunch = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> Network({"work": work, "lunch": lunch}, nodes=["Ann", "Bo", "Cy"], coupling=0.5)
    Network: undirected, 3 nodes, 2 layers, 4 edges, coupling 0.5
    layer edges linked nodes
     work     1            2
    lunch     3            3
    """

    def __init__(
        self,
        layers: Any,
        *,
        coupling: Any = _DEFAULT_COUPLING,
        nodes: Any = None,
        symmetrize: str | None = None,
    ) -> None:
        stack = convert_to_stack(layers, "layers").copy_if_borrowed()
        if coupling is _DEFAULT_COUPLING:
            coupling = layers.coupling if isinstance(layers, Network) else stack.coupling
        self._set_layers(stack, coupling, "layers", nodes, symmetrize)

    def _set_layers(
        self, stack: LayerStack, coupling: Any, name: str, nodes: Any = None, symmetrize: Any = None
    ) -> None:
        """Validate and store the layers. `name` is the argument's name, for errors."""
        self.stack = stack if nodes is None else with_nodes(stack, nodes)
        self._coupling = build_coupling_matrix(coupling, stack.layers)
        self._check_finite(name)
        if symmetrize is not None:
            self.__dict__.update(self.symmetrize(symmetrize).__dict__)

    @classmethod
    def from_stack(cls, stack: LayerStack, coupling: Any, name: str = "Adj", *options: Any) -> Self:
        """Build a network from a converter's layers.

        :meta private:
        """
        net = cls.__new__(cls)
        net._set_layers(stack, coupling, name, *options)
        return net

    def copy_if_borrowed(self) -> Self:
        """Return the network without arrays shared with the caller, for a stored result.

        :meta private:
        """
        if not self.stack.shares_memory:
            return self
        net = copy.copy(self)
        net.stack = self.stack.copy_if_borrowed()
        return net

    def _check_finite(self, name: str) -> None:
        """Raise on a missing or infinite weight, and report the first such edge."""
        for k, A in enumerate(self._get_blocks()):
            if not A.finite:
                entries = A.csr.tocoo()
                nonfinite_positions = np.flatnonzero(~np.isfinite(entries.data))
                endpoints = (
                    np.array(
                        [entries.row[nonfinite_positions[0]], entries.col[nonfinite_positions[0]]]
                    )
                    % self.n_nodes
                )
                u, v = self.nodes[endpoints].tolist()
                location = "between layers" if k == self.n_layers else ""
                if k < self.n_layers > 1:
                    location = f"in layer {format_names(self.layers[[k]])}"
                raise ValueError(
                    f"{name} has {len(nonfinite_positions):,} missing (NaN) or infinite weight(s), "
                    "the first "
                    f"from node {u!r} to node {v!r} {location}".rstrip()
                    + ". Weights must be finite: use 0 for absent edges, as with .fillna(0)."
                )

    def _get_blocks(self) -> tuple[CSRMatrix, ...]:
        """Return the layers, followed by any inter-layer edges."""
        return self.matrices if self.inter_layer is None else (*self.matrices, self.inter_layer)

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        *,
        nodes: Any = None,
        layers: Any = None,
        source: Hashable = "source",
        target: Any = "target",
        weight: Hashable = "weight",
        layer: Hashable = "layer",
        target_layer: Hashable = "target_layer",
        directed: bool | None = None,
        symmetrize: str | None = None,
        repeats: str | None = None,
        within: Any = None,
        unknown: str | None = None,
        split: str | bool | None = None,
        coupling: Any = None,
    ) -> Self:
        """Build a network from a table with a row for each edge, or for each respondent.

        A table that lists every pair once, or every pair in both directions with equal weights, is
        undirected. Any other table raises unless `directed`, `symmetrize` or `repeats` specifies
        how to interpret the rows.

        In a nomination survey, `source` is the respondent and `target` a list of columns, or one
        column with `split`. Nominations are arcs, the nodes are the respondents in the table's
        order, and a nominee who is named twice counts once.

        Parameters
        ----------
        edges : DataFrame, dict of columns, or list of tuples
            A table of pandas, polars or R. Tuples are (source, target) or (source, target, weight).
        nodes, layers : sequence, optional
            All the names in the required order, with isolates and empty layers. By default nodes
            are sorted; layers are in order of first appearance, or sorted if they are numbers.
        source, target, weight, layer, target_layer : column name
            The default names are found in any letter case, as are igraph's "from" and "to". The
            last three columns may be absent, and None ignores them. With `target_layer`, a row
            joins `source` in `layer` to `target` in `target_layer`. Without a source and a target
            column the first two are used, if no other holds node names. Without a weight column,
            any other numeric column is an error unless `weight` names it or is None. For a survey,
            `target` is a list of columns, or a dict with such a list for each layer.
        directed : bool, optional
            True reads each row as an arc. False reads it as an undirected edge, which is merged
            with its reverse or, with ``repeats="sum"``, summed with it. By default Gephi's column
            ``Type`` sets the direction, if present.
        symmetrize : {"sum", "mean", "max"}, optional
            Read the rows as arcs, then make them undirected as :meth:`symmetrize` does.
        repeats : {"sum", "once"}, optional
            Sum rows with the same source, target and layer, or count them once.
        within : column name or list of them, optional
            The groups in which ids restart. Each node is then named by a tuple (group, id).
        unknown : {"drop", "keep"}, optional
            Omit the nominees who are not respondents (or not in `nodes`), or add them as
            nodes. By default they are an error. The printed network counts what was dropped.
        split : str or False, optional
            The separator between several nominees in one cell. False confirms that a target such
            as ``"Li, Bo"`` is one name.
        coupling : float or array of shape (L, L), optional
            The weight between a node's copies in two layers. The default is 1, or 0 with a
            `target_layer` column.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network.from_edges([("a", "b"), ("b", "c")], nodes=["a", "b", "c", "d"])
        Network: undirected, 4 nodes, 2 edges
        >>> survey = {"id": [1, 2, 3], "friend1": [2, 1, None], "friend2": [3, None, None]}
        >>> Network.from_edges(survey, source="id", target=["friend1", "friend2"])
        Network: directed, 3 nodes, 3 arcs
        """
        headings = {
            "source": source,
            "weight": weight,
            "layer": layer,
            "target_layer": target_layer,
        }
        survey = SurveyOptions(target, within, unknown, split)
        options = EdgeOptions(nodes, layers, directed, symmetrize, repeats, split is None)
        stack = convert_table(edges, headings, survey, options)
        return cls.from_stack(stack, stack.coupling if coupling is None else coupling, "edges")

    @classmethod
    def from_incidence(cls, matrix: Any, *, nodes: Any = None) -> Self:
        r"""Build an undirected two-mode network from its incidence matrix M.

        .. math:: A = \begin{pmatrix} 0 & M \\ M' & 0 \end{pmatrix}

        The nodes are the rows of M, followed by its columns. If a row and a column have the same
        name, all names get the prefix ``row:`` or ``column:``.

        Parameters
        ----------
        matrix : array, sparse matrix or DataFrame of shape (n, m)
            The weight between each node of the first mode, such as a person, and each node of the
            second, such as a club. A table's rows are named by its index, or by a first column of
            text or ids.
        nodes : sequence, optional
            The n + m names for a matrix without names. For named nodes, their order.

        Examples
        --------
        >>> import pandas as pd
        >>> from pynetreg import Network
        >>> members = pd.DataFrame({"chess": [1, 1, 0], "choir": [0, 1, 1]}, ["Ann", "Bo", "Cy"])
        >>> Network.from_incidence(members).nodes.tolist()
        ['Ann', 'Bo', 'Cy', 'chess', 'choir']
        """
        return cls.from_stack(convert_incidence(matrix, "matrix"), 0.0, "matrix", nodes)

    @classmethod
    def from_supra(
        cls,
        B: Any,
        n_layers: int,
        *,
        nodes: Any = None,
        layers: Any = None,
        symmetrize: str | None = None,
    ) -> Self:
        """Build a network from its whole supra-adjacency matrix; no coupling is added.

        Parameters
        ----------
        B : array or sparse matrix of shape (NL, NL)
            In layer-major order: row ``l * N + i`` is node i in layer l. A DataFrame indexed by
            (layer, node), or by the nodes repeated for each layer, supplies the names.
        n_layers : int
            L, the number of layers.
        nodes, layers : sequence, optional
            The node names and the layer names.
        symmetrize : {"sum", "mean", "max"}, optional
            Aggregate reciprocal arcs into one undirected edge.

        Examples
        --------
        >>> import numpy as np
        >>> from pynetreg import Network
        >>> Network.from_supra(np.ones((4, 4)) - np.eye(4), 2).inter_layer.nnz
        8
        """
        return cls.from_stack(
            supra_blocks.read_supra(B, n_layers, layers), 0.0, "B", nodes, symmetrize
        )

    @classmethod
    def from_tensor(
        cls, B: Any, *, nodes: Any = None, layers: Any = None, symmetrize: str | None = None
    ) -> Self:
        """Build a network from its adjacency tensor; no coupling is added.

        Parameters
        ----------
        B : array of shape (N, L, N, L)
            ``B[i, a, j, b]`` is the weight from node i in layer a to node j in layer b.
        nodes, layers : sequence, optional
            The node names and the layer names.
        symmetrize : {"sum", "mean", "max"}, optional
            Aggregate reciprocal arcs into one undirected edge.

        Examples
        --------
        >>> import numpy as np
        >>> from pynetreg import Network
        >>> B = np.zeros((3, 2, 3, 2))
        >>> B[0, 0, 2, 1] = 5
        >>> Network.from_tensor(B).edges()
           source  target  weight  layer  target_layer
        0       0       2     5.0      0             1
        """
        return cls.from_supra(
            *supra_blocks.unfold_tensor(B), nodes=nodes, layers=layers, symmetrize=symmetrize
        )

    @classmethod
    def from_matrices(
        cls,
        matrices: Sequence[CSRMatrix],
        *,
        like: Network,
        coupling: Any = None,
        inter_layer: CSRMatrix | None = None,
    ) -> Self:
        """Build a network from `matrices`, not copied, with the names and coupling of `like`.

        :meta private:
        """
        stack = like.stack._replace(matrices=tuple(matrices), inter_layer=inter_layer)
        return cls.from_stack(stack, like.coupling if coupling is None else coupling)

    @property
    def nodes(self) -> pd.Index:
        """The names of the nodes; 0..N-1 if they have none."""
        return self.stack.nodes

    @property
    def node_index(self) -> NodeIndex:
        """The NodeIndex that aligns the rows of a table with the nodes.

        :meta private:
        """
        return NodeIndex(self.stack.nodes, self.stack.named, self.stack.ordered)

    def with_names_from(self, *tables: Any) -> Self:
        """Name the nodes of an unnamed matrix after the first table that has row names.

        :meta private:
        """
        names = self.node_index.with_names_from(*tables).names
        if names is self.nodes:
            return self
        return self.from_stack(self.stack._replace(nodes=names), self.coupling)

    @property
    def layers(self) -> pd.Index:
        """The names of the layers; 0..L-1 if they have none."""
        return self.stack.layers

    @property
    def n_nodes(self) -> int:
        """N, the number of nodes."""
        return len(self.stack.nodes)

    @property
    def n_layers(self) -> int:
        """L, the number of layers."""
        return len(self.stack.matrices)

    @property
    def coupling(self) -> np.ndarray:
        """W, the L x L weights between a node's copies."""
        return self._coupling

    @property
    def matrices(self) -> tuple[CSRMatrix, ...]:
        """The internal layer matrices; :meth:`layer` returns a copy.

        :meta private:
        """
        return self.stack.matrices

    @property
    def inter_layer(self) -> CSRMatrix | None:
        """D, the inter-layer edges that were given as data.

        :meta private:
        """
        return self.stack.inter_layer

    @property
    def directed(self) -> bool:
        """Whether the supra-adjacency matrix is asymmetric."""
        return not is_symmetric(self._get_blocks(), self._coupling)

    def to_operator(self) -> SupraAdjacency:
        """B as an operator, which never stores the coupling.

        :meta private:
        """
        return SupraAdjacency(self.matrices, self._coupling, self.inter_layer)

    def supra(self) -> sp.csr_array:
        """B, the sparse NL x NL supra-adjacency matrix in layer-major order, as a copy."""
        B = self.to_operator().tocsr()
        return B.copy() if self.n_layers == 1 else B

    def layer(self, name: Hashable) -> sp.csr_array:
        """The sparse N x N adjacency matrix of the layer with this name, as a copy.

        Parameters
        ----------
        name : str or int
            One of :attr:`layers`.
        """
        (k,) = find_positions(to_flat_index([name]), self.layers)
        if k < 0:
            raise ValueError(
                f"There is no layer {name!r}; the layers are {format_names(self.layers, 10)}."
            )
        return self.matrices[k].csr.copy()

    def edges(self) -> pd.DataFrame:
        """The edge table, with an undirected edge listed once. The coupling is excluded."""
        return export.build_edge_table(self.stack, self.directed, self.nodes)

    def to_networkx(self) -> Any:
        """The network as a networkx graph, from which ``Network`` restores it.

        Edges have the attribute ``weight``. Several layers give a multigraph whose edges also
        have ``layer``; the order of the layers and the coupling are kept in a graph attribute.
        Inter-layer edges have ``target_layer`` too, and make the graph directed.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network.from_edges([("a", "b", 2)]).to_networkx().edges(data=True)
        EdgeDataView([('a', 'b', {'weight': 2.0})])
        """
        return export.build_networkx_graph(self.stack, self.directed, self.coupling)

    def to_igraph(self) -> Any:
        """The network as a graph of igraph, which must be installed.

        It has the attributes of :meth:`to_networkx`, and the vertex attribute ``name``.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network.from_edges([("a", "b", 2)]).to_igraph().vs["name"]
        ['a', 'b']
        """
        return export.build_igraph_graph(self.stack, self.directed, self.coupling)

    def subnetwork(self, nodes: Any = None, layers: Any = None) -> Self:
        """The subnetwork induced by `nodes` and `layers`, with their coupling.

        Parameters
        ----------
        nodes, layers : sequence, optional
            The names to keep, in the required order, or a Boolean mask; a Boolean Series is matched
            by name. By default all are kept. The nodes of an unlabeled matrix keep their numbers as
            names.

        Examples
        --------
        >>> import pandas as pd
        >>> from pynetreg import Network
        >>> net = Network.from_edges([("a", "b"), ("b", "c"), ("c", "d")])
        >>> age = pd.Series({"a": 61, "b": 35, "c": 28, "d": 40})
        >>> net.subnetwork(age < 50)
        Network: undirected, 3 nodes, 2 edges
        """
        layer_positions = transforms.resolve_selection(layers, NodeIndex(self.layers), "layers")
        stack = transforms.select_substack(
            self.stack,
            transforms.resolve_selection(nodes, self.node_index, "nodes"),
            layer_positions,
        )
        if nodes is None:
            stack = stack._replace(nodes=self.nodes, named=self.stack.named)
        is_ordered = nodes is not None and not transforms.is_unordered(nodes)
        stack = stack._replace(ordered=is_ordered or self.stack.ordered)
        return self.from_stack(stack, self.coupling[np.ix_(layer_positions, layer_positions)])

    def without_loops(self) -> Self:
        """The network without the edges from a node to itself within a layer.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network([[4, 1], [1, 0]]).without_loops().supra().toarray()
        array([[0., 1.],
               [1., 0.]])
        """
        layers = [CSRMatrix(transforms.remove_diagonal(A.csr)) for A in self.matrices]
        return self.from_matrices(layers, like=self, inter_layer=self.inter_layer)

    def normalize(self) -> Self:
        """Each layer divided by its leading eigenvalue, so that all layers have the same scale.

        The coupling, inter-layer edges and empty layers are unchanged.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network([[0, 50], [50, 0]]).normalize().supra().toarray()
        array([[0., 1.],
               [1., 0.]])
        """
        return self.from_stack(transforms.normalize_layers(self.stack), self.coupling)

    def symmetrize(self, how: str) -> Self:
        """The undirected network with the "sum", "mean" or "max" of each pair's two arcs.

        "sum" is A + A', which doubles a loop. "max" keeps the weight of a one-way arc, even a
        negative one. A coupling that is already symmetric is unchanged.

        Parameters
        ----------
        how : {"sum", "mean", "max"}
            The function that aggregates the weights of reciprocal arcs.
        """
        return self._map_blocks(lambda A: symmetrize_matrix(A, how), how)

    def simplify(self) -> Self:
        """The network made undirected, unweighted and free of loops, layer by layer.

        Examples
        --------
        >>> from pynetreg import Network
        >>> Network([[1, 5], [0, 0]]).simplify().supra().toarray()
        array([[0., 1.],
               [1., 0.]])
        """
        return self._map_blocks(transforms.simplify_matrix, "max")

    def _map_blocks(self, transform: Callable[[sp.csr_array], sp.csr_array], how: str) -> Self:
        """Apply `transform` to each block, and symmetrize the coupling by `how`."""
        blocks = [CSRMatrix(transform(A.csr)) for A in self._get_blocks()]
        inter_layer = None if self.inter_layer is None else blocks.pop()
        W = self._coupling
        if not np.array_equal(W, W.T):
            W = symmetrize_matrix(sp.csr_array(W), how)
        return self.from_matrices(blocks, like=self, coupling=W, inter_layer=inter_layer)

    def flatten(self) -> Self:
        """One layer, in which a pair's weight is the sum of its weights in all layers.

        Inter-layer edges are included, unless they join a node to its own copy. For the community
        methods, which take a simple graph, use ``net.flatten().simplify()``.
        """
        return (
            self
            if self.n_layers == 1
            else self.from_stack(transforms.flatten_layers(self.stack), 0.0)
        )

    def __repr__(self) -> str:
        return display.format_text(self)

    def _repr_html_(self) -> str:
        return display.format_html(self)
