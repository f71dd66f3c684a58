"""Learners: `durable`, its baselines, the paper's SVMs and CTM."""

from kgtopic.learners.learner import Learner
from kgtopic.learners.paper_grid import PAPER_MODELS
from kgtopic.registry import Registry

LEARNERS: Registry[Learner] = Registry(
    "model",
    __name__,
    {
        "durable": "durable.learner:DurableLearner",
        "ctm": "ctm.learner:CtmLearner",
        "tfidf": "baselines:BaselineLearner",
        "encoder": "baselines:EncoderLearner",
        "tfidf+encoder": "baselines:JointLearner",
        "paper-best": "paper_models:BestPaperLearner",
        **dict.fromkeys(PAPER_MODELS, "paper_models:PaperLearner"),
    },
)
