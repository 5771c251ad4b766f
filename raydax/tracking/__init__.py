"""MLflow runs, artifacts and models."""
