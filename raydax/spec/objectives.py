"""The objectives that are not a trial's own scores."""

DEFAULT_OBJECTIVE = "product"
BLEND = "blend"
CONSENSUS = "consensus"
ORACLE = "oracle"
CUSTOM = "custom"
# Those of `trials.scores` that may rank trials, so that a slip is refused before that is imported.
SCORES = (
    "source-cv",
    "iwcv",
    "neighbours",
    "diversity",
    "product",
    "reverse",
    "smoothness",
    "shares",
)


def is_import_path(objective: str) -> bool:
    """Whether this is a user's own function, written `module:function`."""
    return ":" in objective


def running_score(objective: str) -> str:
    """What stands for it while a study runs: two objectives compare a trial with all the others."""
    return DEFAULT_OBJECTIVE if objective in (CONSENSUS, BLEND) else score_name(objective)


def score_name(objective: str) -> str:
    """The name under which an objective's score is recorded."""
    return CUSTOM if is_import_path(objective) else objective
