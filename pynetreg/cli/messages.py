"""The library's messages, followed by the command-line option for each Python name in them."""

import re
from argparse import Namespace

from pynetreg.cli.terminal import escape_control_characters

# Python spellings whose option is not the keyword with dashes, by the argument that must exist.
_IRREGULAR_OPTIONS = {
    "directed": {"directed=True": "--directed", "directed=False": "--undirected"},
    "unweighted": {"weight=None": "--unweighted"},
    "split": {"split=False": "--no-split"},
    "flatten": {"flatten()": "--flatten"},
    "simplify": {"simplify()": "--simplify"},
    "symmetrize": {"symmetrize(": "--symmetrize"},
    "node": {"set_index(": "--node"},
    "format": {"from_incidence": "--format incidence"},
    "layer_names": {"layers=": "--layer-names"},
    "edges": {"Adj": "EDGES"},
    "nodes": {"nodes=": "NODES", "Covariate": "NODES"},
    "K": {"K=": "-K", "K_max": "-K"},
    "seed": {"rng": "--seed"},
    "method": {"mean_spectral": "--method mean_spectral", "detect_communities": "--method detect"},
    "levels": {".levels": "--levels", "get_level(": "--level"},
    "individual": {"individual=False": "--no-individual"},
    "family": {"network_glm": "--family"},
    "model": {"fit_sar": "--model"},
    "normalize": {"normalize=False": "--no-normalize"},
    "impacts": {"compute_impacts": "--impacts"},
    "marginal_effects": {"compute_marginal_effects": "--marginal-effects"},
    "test": {"test_coefficients": "--test"},
}
_WITHOUT_REGULAR_OPTION = {"command", "edges", "nodes", "formula"}
_WITHOUT_REGULAR_OPTION |= {"K", "directed", "individual", "normalize"}
PER_FILE_KEYWORDS = ("item", "skip", "encoding")


class NodeTableError(ValueError):
    """An error in reading NODES, for which ``skip=`` is ``--nodes-skip``, and so on."""


def format_option(keyword: str) -> str:
    """Return the option that sets the argument ``keyword``."""
    prefix = "--no-" if keyword in ("individual", "normalize") else "--"
    return prefix + keyword.replace("_", "-")


def format_message(message: str, args: Namespace, is_node_table_error: bool = False) -> str:
    """Join ``message`` into one escaped line, and append `explain_options`."""
    line = " | ".join(" ".join(line.split()) for line in message.splitlines())
    explanation = explain_options(message, args, is_node_table_error)
    return escape_control_characters(f"{line} {explanation}" if explanation else line)


def explain_options(message: str, args: Namespace, is_node_table_error: bool = False) -> str:
    """Name the option for each Python spelling in ``message``; empty if there is none."""
    options = _map_spellings_to_options(args, is_node_table_error)
    if not options:
        return ""
    # The longest spelling is matched first, so that "weight=None" is not read as "weight=".
    alternatives = "|".join(map(re.escape, sorted(options, key=len, reverse=True)))
    spellings = re.findall(rf"(?<![\w'-])(?:{alternatives})(?:(?<=\W)|(?!\w))", message)
    # A keyword also occurs without "=" as the subject of the first sentence.
    subject = re.match(r"(?:error: |warning: )?(\w+) ", message)
    if subject and f"{subject[1]}=" in options and subject[1] != "nodes":
        spellings.insert(0, f"{subject[1]}=")
    first_spellings: dict[str, str] = {}
    for spelling in spellings:
        first_spellings.setdefault(options[spelling], spelling.rstrip("("))
    pairs = "; ".join(f"{spelling} is {option}" for option, spelling in first_spellings.items())
    return f"(Here {pairs}.)" if pairs else ""


def _map_spellings_to_options(args: Namespace, is_node_table_error: bool) -> dict[str, str]:
    """Map each Python spelling to the option of this subcommand that corresponds to it."""
    options = {}
    for keyword, value in vars(args).items():
        if value is True and keyword != "directed":
            continue  # the flag was given, whereas --directed has the opposite --undirected
        if keyword not in _WITHOUT_REGULAR_OPTION:
            options[f"{keyword}="] = format_option(keyword)
            if "_" in keyword:  # such a keyword is not an English word, so it needs no "="
                options[keyword] = format_option(keyword)
        options |= _IRREGULAR_OPTIONS.get(keyword, {})
    if is_node_table_error:
        options |= {f"{keyword}=": f"--nodes-{keyword}" for keyword in PER_FILE_KEYWORDS}
    return options
