import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before MLflow is imported, by a test or by a process that one starts.
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
for inherited in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
    os.environ.pop(inherited, None)

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

BENCHMARKS = Path(os.environ.get("RAYDAX_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real benchmarks; tests that need it are skipped without it."""
    if not (BENCHMARKS / "office-caltech10").is_dir():
        pytest.skip("no benchmark data: set RAYDAX_DATA")
    return BENCHMARKS
