"""The names that `--objective` takes."""

from raydax.errors import unknown_name

DEFAULT_OBJECTIVE = "product"
BLEND = "blend"
FOR_REGRESSION = ("product", BLEND, "source-cv", "iwcv", "reverse", "consensus")
LABEL_FREE = (*FOR_REGRESSION, "neighbours", "smoothness", "diversity", "shares")
ORACLE = "oracle"
CUSTOM = "custom"


def is_import_path(objective: str) -> bool:
    """Whether this is a user's own function, written `module:function`."""
    return ":" in objective


def score_name(objective: str) -> str:
    """The name under which an objective's score is recorded."""
    return CUSTOM if is_import_path(objective) else objective


def check_objective(objective: str, regression: bool = False) -> None:
    valid = (*(FOR_REGRESSION if regression else LABEL_FREE), ORACLE)
    if not is_import_path(objective) and objective not in valid:
        raise unknown_name("objective" + " for a regression" * regression, objective, valid)
