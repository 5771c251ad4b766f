"""One setting on one pair: what a worker gets, how it runs, and what is kept of it."""
