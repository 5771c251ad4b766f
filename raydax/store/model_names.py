"""The classes of ours that a saved model may hold, under names that belong to the format."""

from raydax import methods
from raydax.choosing.decision import Decision
from raydax.correcting.transfer import Transfer
from raydax.geometry.moments import Axes
from raydax.geometry.transfers import Affine
from raydax.methods.foreign import PlainAdapter
from raydax.methods.learners.foreign import ForeignLearner, Forest, PartialLeastSquares
from raydax.methods.pca import RowSpan
from raydax.methods.pipeline import Pipeline
from raydax.model.ensemble import Ensemble
from raydax.teaching.correction import Correction
from raydax.teaching.similarity import Similarity

# Names are for ever; the classes may move or be renamed. Loading only sets their attributes.
CLASSES: dict[str, type] = {
    "ensemble": Ensemble,
    "pipeline": Pipeline,
    "adapted-classifier": methods.AdaptedClassifier,
    "adapted-regressor": methods.AdaptedRegressor,
    "scaler": methods.Scaler,
    "refinement": methods.Refinement,
    "row-span": RowSpan,
    "plain-adapter": PlainAdapter,
    "from-skada": methods.FromSkada,
    "to-skada": methods.ToSkada,
    "none": methods.NoAdaptation,
    "pca": methods.PCAProjection,
    "coral": methods.CORAL,
    "gca1": methods.GCA,
    "gca2": methods.GCA2,
    "gca3": methods.GCA3,
    "cascaded-gca2": methods.CascadedGCA2,
    "cascaded-gca3": methods.CascadedGCA3,
    "dip": methods.DIP,
    "dip-cc": methods.DIPCC,
    "sie": methods.SIE,
    "sie-cc": methods.SIECC,
    "siss": methods.SISS,
    "kmm": methods.KMM,
    "kmm-lm": methods.KMMLandmarks,
    "sa": methods.SubspaceAlignment,
    "gfs": methods.GFS,
    "gfk": methods.GFK,
    "tca": methods.TCA,
    "sstca": methods.SSTCA,
    "lm": methods.Landmarks,
    "dlda": methods.DLDA,
    "jda": methods.JDA,
    "meda": methods.MEDA,
    "ot": methods.OptimalTransport,
    "knn": methods.NearestNeighbours,
    "ridge": methods.Ridge,
    "rbf-ridge": methods.RBFRidge,
    "linear-svm": methods.LinearSVM,
    "rbf-svm": methods.RBFSVM,
    "axes": Axes,
    "preparation": methods.Preparation,
    "foreign-learner": ForeignLearner,
    "forest": Forest,
    "pls": PartialLeastSquares,
    "decision": Decision,
    "correction": Correction,
    "likeness": Similarity,
    "transfer": Transfer,
    "affine": Affine,
}


def names_by_path() -> dict[str, str]:
    """The format's name for each class, by where the class is today."""
    return {f"{kind.__module__}.{kind.__name__}": name for name, kind in CLASSES.items()}
