"""Ray: connecting to a cluster or starting one, and running batches on it."""
