"""Tracking URIs, and keeping their credentials out of everything that is shown or stored."""

import os
import re
from urllib.parse import unquote, unquote_plus

DEFAULT_URI = "sqlite:///mlflow.db"
HIDDEN = "***"
_SCHEME = re.compile(r"[\w+.-]+://")
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|key|sig|auth|cred|user|uid|connect", re.IGNORECASE)


def chosen_uri(uri: str | None) -> str:
    return uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


def is_sqlite(uri: str) -> bool:
    return re.match(r"sqlite(\+\w+)?:///", uri) is not None


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def is_database(uri: str) -> bool:
    """Whether the URI names a database server, with no MLflow server in front of it."""
    return uri.startswith(("postgresql", "mysql", "mssql"))


def _parts(uri: str) -> tuple[str, str, str, str]:
    """Scheme, login, place and query. Unlike `urlsplit`, this allows any sign in a password."""
    scheme = found[0] if (found := _SCHEME.match(uri)) else ""
    rest = uri.removeprefix(scheme)
    login, _, place = ("", "", rest) if rest.startswith("/") else rest.rpartition("@")
    if re.search(r"\?.*=", login):
        # The @ may be the query's own, so nothing is known to be harmless.
        return scheme, rest, "", ""
    place, _, query = place.partition("?")
    return scheme, login, place, query


def redact(uri: str) -> str:
    """The URI with *** for its user, its password and its query."""
    scheme, login, place, query = _parts(uri)
    return scheme + (login and f"{HIDDEN}@") + place + (query and f"?{HIDDEN}")


def without_credentials(uri: str) -> str:
    scheme, _, place, _ = _parts(uri)
    return scheme + place


def scrub(text: str, uri: str) -> str:
    """A library's message without the URI's credentials, whole, decoded or cut at a delimiter."""
    _, login, _, query = _parts(uri)
    fields = (field.partition("=") for field in query.split("&"))
    secrets = [login, *login.split(":", 1)]
    secrets += [value for key, _, value in fields if _SECRET_KEY.search(key)]
    forms = {form for s in secrets for form in (s, unquote(s), unquote_plus(s))}
    forms |= {piece for form in forms for piece in re.split(r"[^\w%]+", form)} | {query}
    for form in sorted(filter(None, forms), key=len, reverse=True):
        # A short piece is hidden only as a word of its own, or no message would stay legible.
        pattern = re.escape(form) if len(form) > 5 else rf"(?<!\w){re.escape(form)}(?!\w)"
        text = re.sub(pattern, HIDDEN, text, flags=re.IGNORECASE)
    return text
