"""The fitted ensemble, from raw rows to predictions, and what it knows of its domains."""
