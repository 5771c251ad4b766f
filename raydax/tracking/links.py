"""The command and the link that open MLflow's UI on a search."""

import shlex
import shutil
import sys
from urllib.parse import quote, urlencode

from raydax.tracking.stores import is_database
from raydax.tracking.uris import is_server, is_sqlite, redact, without_credentials

LOCAL_UI = "http://127.0.0.1:5000"


def ui_command(uri: str) -> str | None:
    """None where a server has the UI already."""
    if not (is_sqlite(uri) or is_database(uri)):
        return None
    program = ["mlflow"] if shutil.which("mlflow") else [sys.executable, "-m", "mlflow"]
    return shlex.join([*program, "ui", "--backend-store-uri", redact(uri)])


def ui_link(uri: str, experiment: str, search: str, ranked: list[str]) -> str | None:
    """`ranked`: the metrics to show as columns. The first sorts the runs."""
    if not (is_server(uri) or ui_command(uri)):
        return None
    view = {"workflowType": "machine_learning", "searchFilter": f"tags.search='{search}'"}
    if ranked:
        view["orderByKey"] = f"metrics.`{ranked[0]}`"
        view["orderByAsc"] = "true" if "error" in ranked[0] else "false"
        view["selectedColumns"] = ",".join(f"metrics.`{key}`" for key in ranked)
    host = without_credentials(uri).rstrip("/") if is_server(uri) else LOCAL_UI
    return f"{host}/#/experiments/{experiment}/runs?{urlencode(view, quote_via=quote, safe=',')}"
