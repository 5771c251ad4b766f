"""From a study's trials to its ensemble, with no target label."""
