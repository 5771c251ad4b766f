"""Why MLflow could not be written, and what the user can do about it."""

from raydax.tracking.uris import redact, scrub

RETRY = "Once that is put right, the same command fills MLflow in."
OTHER_STORE = "Run the same command with another store, such as --tracking-uri sqlite:///raydax.db."
OTHER_EXPERIMENT = (
    "Run the same command with --experiment NAME, for a new experiment or one that you may write "
    "to. On Databricks, NAME is an absolute path, such as /Users/YOU/raydax."
)
_LOGIN = (
    "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, and run "
    "the same command."
)
_ALLOW_HOST = (
    "The server does not accept the name by which it was reached. Start it with `mlflow server "
    "--allowed-hosts NAME:PORT`, and run the same command."
)


class Refusal(Exception):
    """The same command would fail in the same way."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


def explained(error: BaseException, uri: str) -> str:
    """A warning with the error's cause and its remedy, and none of the URI's credentials."""
    cause = " ".join(scrub(_cause(error), uri).split())[:240].rstrip(".")
    return (
        f"MLflow at {redact(uri)} is not up to date: {cause}. The search's folder has everything. "
        f"{_remedy(error)}"
    )


def _remedy(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return error.remedy
    if "Invalid Host header" in str(error):
        return _ALLOW_HOST
    # An upload fails with an error of `requests`, and all else with one of MLflow's.
    status = getattr(getattr(error, "response", None), "status_code", 0)
    if hasattr(error, "get_http_status_code"):
        status = error.get_http_status_code()
    return {401: _LOGIN, 403: OTHER_EXPERIMENT}.get(status, RETRY)


def _cause(error: BaseException) -> str:
    """The system's reason if there is one, such as a refused connection; else the message."""
    link: BaseException | None = error
    while link:
        if isinstance(link, OSError) and link.strerror:
            return link.strerror + (f": {link.filename}" if link.filename else "")
        link = link.__cause__ or link.__context__
    return str(error).strip().partition("\n")[0] or type(error).__name__
