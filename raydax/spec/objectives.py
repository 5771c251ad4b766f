"""The objectives that are not a trial's own scores."""

DEFAULT_OBJECTIVE = "product"
BLEND = "blend"
CONSENSUS = "consensus"
ORACLE = "oracle"
CUSTOM = "custom"


def is_import_path(objective: str) -> bool:
    """Whether this is a user's own function, written `module:function`."""
    return ":" in objective


def score_name(objective: str) -> str:
    """The name under which an objective's score is recorded."""
    return CUSTOM if is_import_path(objective) else objective
