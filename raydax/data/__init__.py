"""Data sets: a user's own sources and targets, the benchmarks, and the protocols."""
