from . import datasets as datasets
from . import plot as plot
from . import simulate as simulate
from .communities.ca_clustering import CAclustering as CAclustering
from .communities.cov_based import Cov_based as Cov_based
from .communities.detect import detect_communities as detect_communities
from .communities.mean_spectral import mean_spectral as mean_spectral
from .communities.nac import NAC as NAC
from .communities.nac import nac_embedding as nac_embedding
from .communities.net_based import Net_based as Net_based
from .communities.score import SCORE as SCORE
from .communities.sdp import SDP as SDP
from .communities.select_k import select_K as select_K
from .exceptions import PynetregWarning as PynetregWarning
from .files.networks import read_network as read_network
from .files.nodes import read_nodes as read_nodes
from .network.network import Network as Network
from .numerics.r_random import RRandom as RRandom
from .regression.centrality import eigenvector_centrality as eigenvector_centrality
from .regression.formula import network_lm as network_lm
from .regression.models import centrality_regression as centrality_regression
from .regression.models import community_regression as community_regression
from .regression.result import RegressionResult as RegressionResult
from .regression.split import split_centrality as split_centrality

__version__: str
