"""Domains, protocols, benchmarks and file readers."""
