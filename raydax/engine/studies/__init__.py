"""The study loop: proposing settings, running their batches, and keeping the trials."""
