"""The accuracy of fit_communities and select_K, with their defaults.

    python -m tests.studies.accuracy [survey] [wide] [links] [simulated] [calibration] [select]

prints the tables of book/reference/accuracy.md, and with --save redraws its figure.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    normalized_mutual_info_score,
)
lazy import matplotlib.pyplot as plt

import pynetreg as pn
from tests.benchmarks.detection import prepare_leiden
from tests.studies.situations import (
    ADDITIONAL_SCENARIOS,
    DEVELOPMENT_SCENARIOS,
    REALISTIC_SCENARIOS,
)
from tests.support import REPOSITORY_ROOT, load_attributed_network, load_table

SIMULATION_SEEDS = [300]
SURVEY_NETWORKS = [
    "addhealth",
    "korea_villages",
    "high_school",
    "football",
    "email_eu",
    "agencies",
    "hospital",
    "senate",
    "pubmed",
    "health_departments",
    "polbooks",
]
WIDE_NETWORKS = [
    "lastfm_small",
    "lastfm_medium",
    "lastfm_large",
    "cora",
    "blogcatalog",
    "flickr",
    "texas",
    "wisconsin",
    "lastfm_giant",
    "citeseer",
    "cornell",
]
LINK_NETWORKS = ["polblogs", "cora", "blogcatalog", "lastfm_asia", "facebook_pages", "citeseer"]
DIRECTED_NETWORKS = {"addhealth", "korea_villages"}


def print_table(rows, with_mean=True):
    """Print a dict of rows as a Markdown table."""
    frame = pd.DataFrame.from_dict(rows, orient="index")
    lines = [["", *frame], ["---"] * (frame.shape[1] + 1)]
    lines += [[name, *row.values()] for name, row in rows.items()]
    if with_mean:
        means = [column.mean() if column.dtype == float else "" for _, column in frame.items()]
        lines.append(["mean", *means])
    print()
    for line in lines:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line)
        print("|", " | ".join(cells), "|", flush=True)
    return frame


def load_survey_network(name):
    """Return a network with its weights and layers, its table or None, and its class codes."""
    nodes = load_table(name, "nodes").set_index("node")
    edges = load_table(name, "edges")
    net = pn.Network.from_edges(edges, nodes=nodes.index, directed=name in DIRECTED_NETWORKS)
    classes = pd.factorize(nodes.pop("label"))[0]
    return net, nodes if nodes.shape[1] else None, classes


def compute_ami(classes, labels):
    """Return the adjusted mutual information on the nodes whose class code is not -1."""
    codes = pd.factorize(np.asarray(labels))[0]
    return adjusted_mutual_info_score(classes[classes >= 0], codes[classes >= 0])


def measure_stability(fit):
    """Return the fraction of nodes with stability 1, and their retention in 20 new resamples."""
    stability = fit.compute_stability(10).dropna()
    retention = (30 * fit.compute_stability(30).dropna() - 10 * stability) / 20
    return {"stable": (stability == 1).mean(), "retained": retention[stability == 1].mean()}


def study_survey_networks():
    """Print the AMI on the survey networks: with K given, estimated, and at the best level."""
    rows = {}
    for name in SURVEY_NETWORKS:
        net, table, classes = load_survey_network(name)
        K = classes.max() + 1
        fit = pn.fit_communities(net, table)
        rows[name] = {
            "classes": K,
            "K given": compute_ami(classes, pn.detect_communities(net, table, K)),
            "no K": compute_ami(classes, fit.labels),
            "K found": fit.labels.nunique(),
            "best level": max(
                compute_ami(classes, fit.get_level(k).labels) for k in fit.levels.index
            ),
        } | measure_stability(fit)
    print_table(rows)


def study_wide_networks():
    """Print the NMI of NAC and detect_communities on high-dimensional covariates."""
    rows = {}
    for name in WIDE_NETWORKS:
        A, X, classes = load_attributed_network(name)
        K = len(set(classes))
        results = {
            "`NAC`": pn.NAC(A, X, K),
            "K given": pn.detect_communities(A, X, K),
            "no K": pn.detect_communities(A, X),
        }
        scores = {
            method: normalized_mutual_info_score(classes, labels.cat.codes)
            for method, labels in results.items()
        }
        rows[name] = {"classes": K, **scores, "K found": results["no K"].nunique()}
    scores = print_table(rows)
    if "--save" in sys.argv:
        save_figure(scores)


def save_figure(scores):
    """Draw the scores on the wide networks for the book."""
    figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.hlines(scores.index, scores["`NAC`"], scores["K given"], color="0.8", zorder=1)
    ax.plot(scores["`NAC`"], scores.index, "s", color="0.45", label="NAC")
    ax.plot(scores["K given"], scores.index, "o", color="C0", label="detect_communities")
    ax.plot(scores["no K"], scores.index, "x", color="C1", label="the same, without K")
    ax.set(xlim=(0, 1), xlabel="normalised mutual information with the known classes")
    ax.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=3, frameon=False, handletextpad=0)
    figure.savefig(REPOSITORY_ROOT / "book" / "_static" / "accuracy.png", dpi=130)


def study_links_alone():
    """Print the AMI of Leiden and detect_communities on non-isolates, from edges only."""
    rows = {}
    for name in LINK_NETWORKS:
        A, _, classes = load_attributed_network(name)
        classes = np.where(np.diff(A.indptr) > 0, pd.factorize(classes)[0], -1)
        detected_labels = pn.detect_communities(A)
        leiden_labels = prepare_leiden(A)()
        rows[name] = {
            "classes": classes.max() + 1,
            "Leiden": compute_ami(classes, leiden_labels),
            "its K": len(set(leiden_labels[classes >= 0])),
            "ours": compute_ami(classes, detected_labels),
            "our K": detected_labels.nunique(),
        }
    print_table(rows)


def run_spectral_methods(layers, X, K):
    """Return the label codes of CRAN's spectral methods, each on input that it accepts.

    They get the union of the layers and mean-imputed covariates, and SCORE the largest component.
    """
    A = 1.0 * (sum(abs(layer) for layer in layers) > 0)
    components = connected_components(A)[1]
    largest_component_nodes = np.flatnonzero(components == np.bincount(components).argmax())
    codes = {"Net_based": pn.Net_based(A, K).cat.codes, "SCORE": np.full(A.shape[0], -1)}
    codes["SCORE"][largest_component_nodes] = pn.SCORE(
        A[largest_component_nodes][:, largest_component_nodes], K
    ).cat.codes
    if X is None:
        return codes
    if isinstance(X, pd.DataFrame):
        X = np.hstack([pd.get_dummies(X[name], dtype=float).mask(X[name].isna()) for name in X])
        X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    if X.shape[1] == 1:  # they normalise rows, which leaves only the sign of a single column
        X = np.column_stack([X, np.ones(len(X))])
    return codes | {
        "NAC": pn.NAC(A, X, K).cat.codes,
        "CAclustering": pn.CAclustering(A, X, K).cat.codes,
        "Cov_based": pn.Cov_based(X, K).cat.codes,
    }


def compare_methods(simulate_scenario, seed):
    """Return each method's adjusted Rand index on one draw, with K given."""
    layers, X, true_labels = simulate_scenario(np.random.default_rng(seed))
    K = true_labels.max() + 1
    codes = run_spectral_methods(layers, X, K)
    codes["pynetreg"] = pn.detect_communities(layers, X, K).cat.codes
    return {method: adjusted_rand_score(true_labels, labels) for method, labels in codes.items()}


def study_simulations():
    """Print the ARI of detect_communities and the best spectral method in each scenario."""
    rows = {}
    for name, simulate_scenario in (
        DEVELOPMENT_SCENARIOS | REALISTIC_SCENARIOS | ADDITIONAL_SCENARIOS
    ).items():
        means = pd.DataFrame(
            [compare_methods(simulate_scenario, seed) for seed in SIMULATION_SEEDS]
        ).mean()
        pynetreg_ari = means.pop("pynetreg")
        rows[name] = {"best of CRAN's": means.max(), "which": means.idxmax(), "ours": pynetreg_ari}
    print_table(rows)


def tabulate_correctness(fit, true_labels):
    """Return each labelled node's probability, and whether its matched label is its class."""
    is_labelled = fit.labels.notna().to_numpy()
    codes = fit.labels.cat.codes.to_numpy()[is_labelled]
    true_labels = pd.factorize(true_labels[is_labelled])[0]
    contingency_table = np.zeros((max(codes.max(), true_labels.max()) + 1,) * 2)
    np.add.at(contingency_table, (codes, true_labels), 1)
    is_correct = linear_sum_assignment(-contingency_table)[1][codes] == true_labels
    probability = fit.probabilities.max(axis=1).to_numpy()[is_labelled]
    return pd.DataFrame({"stated": probability, "correct": is_correct})


def study_calibration():
    """Print the accuracy in each bin of posterior probability, on simulated and real data."""
    names = "both informative", "both weak", "no covariates", "words", "categories", "degree 2"
    simulated_data_sets = [
        DEVELOPMENT_SCENARIOS[name](np.random.default_rng(seed))
        for name in names
        for seed in SIMULATION_SEEDS
    ]
    real_data_sets = map(
        load_attributed_network, ["lastfm_large", "cora", "blogcatalog", "citeseer"]
    )
    for data_sets in simulated_data_sets, real_data_sets:
        nodes = pd.concat(
            tabulate_correctness(pn.fit_communities(A, X, len(set(true_labels))), true_labels)
            for A, X, true_labels in data_sets
        )
        bins = pd.cut(nodes["stated"].clip(upper=1), [0, 0.6, 0.75, 0.9, 0.99, 1])
        print_table(nodes.groupby(bins, observed=True).mean().to_dict("index"), with_mean=False)


def study_select_K(n=3000, run_count=10):
    """Print the number of runs in which select_K returns K, by degree distribution and K."""
    distributions = {
        "uniform on (0.2, 1.8)": lambda rng: rng.uniform(0.2, 1.8, n),
        "Pareto, index 2.5": lambda rng: rng.pareto(2.5, n) + 1,
    }
    rows = {name: dict.fromkeys(range(1, 11), 0) for name in distributions}
    for name, draw_theta in distributions.items():
        for K in rows[name]:
            P = 1 + 9 * np.eye(K)
            P *= 20 / n / P.mean()
            for seed in range(run_count):
                rng = np.random.default_rng([K, seed])
                theta = draw_theta(rng)
                net, _ = pn.simulate.block_model(n, P, theta=theta / theta.mean(), rng=rng)
                rows[name][K] += pn.select_K(net) == K
    print_table(rows, with_mean=False)


STUDY_FUNCTIONS = {
    "survey": study_survey_networks,
    "wide": study_wide_networks,
    "links": study_links_alone,
    "simulated": study_simulations,
    "calibration": study_calibration,
    "select": study_select_K,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", pn.PynetregWarning)
    for key in [key for key in STUDY_FUNCTIONS if key in sys.argv] or STUDY_FUNCTIONS:
        STUDY_FUNCTIONS[key]()
