from .errors import KgtopicError as KgtopicError
from .features.building import build_features as build_features
from .features.graph_export import meta_graph as meta_graph
from .features.graph_export import topic_graph as topic_graph
from .features.transformer import GraphFeatures as GraphFeatures
from .features.weight_tables import topic_weights as topic_weights
from .linking.output import link as link
from .models.estimator import TopicClassifier as TopicClassifier
from .models.model import load_model as load_model
from .models.training import train as train
from .posts.reader import PostReader as PostReader
from .posts.reader import read_posts as read_posts
from .roots.proposal import propose_roots as propose_roots
from .roots.search import search_roots as search_roots
from .snapshot.builder.loading import load_dump as load_dump
from .snapshot.endpoint.queries import load_query as load_query
from .snapshot.endpoint.store import Endpoint as Endpoint
from .snapshot.store import open_snapshot as open_snapshot
from .studies.cross_epoch import evaluate as evaluate
from .studies.longitudinal.study import longitudinal as longitudinal
from .studies.page import write_report as write_report
from .studies.score import score as score
from .studies.trends.study import trends as trends

__version__: str
