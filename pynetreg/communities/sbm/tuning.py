"""The tuning values of the block model.

Numerical floors, and constants that affect only one initialisation, are defined where used.
"""

MAX_COMMUNITIES = 200

# The criterion.
GENERAL_MODEL_WEIGHT = 0.75  # of the evidence that only an unconstrained affinity matrix gives
DECISIVE_EVIDENCE_PER_EDGE = 0.25  # nats, from which the edges need no help to find communities
SEPARATION_WEIGHT = 0.5  # nats for each node, for perfectly separated covariates
SHARED_INFORMATION_WEIGHT = 4.0  # of a nat for each node, against a nat for each edge
SHARED_COST_PER_NODE = 0.1  # nats of shared information that each community costs
MIN_SHARED_FRACTION = 0.25  # of the shared information, which remains after that cost
NARROW_VARIABLE_COUNT = 10  # shared information counts only beyond this many variables
LIKELIHOOD_TOLERANCE = 2.0  # nats: a smaller difference for one parameter is attributed to chance

# EM.
AFFINITY_PRIOR_COUNT = 3.0  # pseudo-edges that shrink each affinity toward the planted partition
EDGE_CORRELATION = 0.1  # between a node's edges, in fits that start from the covariates
START_SMOOTHING = 0.2  # the weight of the community proportions in the first posterior
CONVERGENCE_TOLERANCE = 2e-3  # mean total variation of the posteriors in one iteration
DECISIVE_TOLERANCE = 0.02  # the same, for a start with decisive evidence
MAX_ITERATIONS = 40
MIN_ITERATIONS = 6  # the iteration limit on a very large graph, and without edges
SAMPLE_SIZE = 2000  # nodes, for k-means and for estimates of a few parameters

# Starts.
RESOLUTION_STEP = 1.5  # the factor between successive runs of Louvain's method
SMOOTHING_STEPS = 10  # the mean length of the walks that smooth the covariates over the edges
LARGE_EDGE_COUNT = 500_000  # from which any positive evidence is decisive
MAX_SMALL_COMPONENTS = 12  # that count as communities
MIN_AGREEMENT = 0.9  # between nearly equal partitions, and the mean posterior of a clear one

# Covariates.
COMPONENT_COUNT = 48  # principal components that are shrunk one by one
STUDENT_DEGREES_OF_FREEDOM = 50  # of the row weights
MIN_CLUSTER_GAIN = 0.2  # nats for each nat of labels: splitting one mode gains less
EIGENGAP_RATIO = 2.0  # of two successive eigenvalues, which ends the leading group
