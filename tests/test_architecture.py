"""The rules of the contributors' page that a program can check."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

from tests.support import REPOSITORY_ROOT

SYNTAX_TREES = {
    ".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts): ast.parse(
        path.read_text("utf-8")
    )
    for path in (REPOSITORY_ROOT / "pynetreg").rglob("*.py")
}
# Data flows from the first package to the last.
PACKAGE_ORDER = (
    "_utils linalg cluster data network io centrality communities regression simulate datasets "
    "plot cli"
)
NAMED_TUPLE_MEMBERS = {"_replace", "_asdict", "_fields", "_make"}


def iterate_imports(module):
    """Yield (module, name) for each import from the package, inside functions too."""
    for node in ast.walk(SYNTAX_TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pynetreg"):
            source = node.module
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in SYNTAX_TREES else source, alias.name


def test_import_graph_is_acyclic():
    graph = {module: {source for source, _ in iterate_imports(module)} for module in SYNTAX_TREES}
    assert set(TopologicalSorter(graph).static_order()) >= set(SYNTAX_TREES)


def test_packages_import_only_from_earlier_ones():
    rank_by_package = {f"pynetreg.{name}": k for k, name in enumerate(PACKAGE_ORDER.split())}

    def get_package_rank(module):
        return rank_by_package.get(".".join(module.split(".")[:2]))

    pairs = [(module, source) for module in SYNTAX_TREES for source, _ in iterate_imports(module)]
    ranked_pairs = [pair for pair in pairs if None not in map(get_package_rank, pair)]
    assert ranked_pairs and not [
        (importer, imported)
        for importer, imported in ranked_pairs
        if get_package_rank(importer) < get_package_rank(imported)
    ]


def test_no_module_reads_the_private_members_of_another():
    violations = [
        (m, name) for m in SYNTAX_TREES for _, name in iterate_imports(m) if is_private(name)
    ]
    for module, tree in SYNTAX_TREES.items():
        nodes = list(ast.walk(tree))
        allowed_names = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        members = [node for node in nodes if isinstance(node, ast.Attribute)]
        allowed_names |= {
            node.attr for node in members if ast.unparse(node.value) in ("self", "super()")
        }
        allowed_names |= NAMED_TUPLE_MEMBERS | {"_getframe"}
        violations += [
            (module, n.attr) for n in members if is_private(n.attr) and n.attr not in allowed_names
        ]
    assert not violations


def test_public_class_names_are_unique():
    modules_by_class = defaultdict(list)
    for module, tree in SYNTAX_TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not is_private(node.name):
                modules_by_class[node.name].append(module)
    assert not {name: modules for name, modules in modules_by_class.items() if len(modules) > 1}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")
