"""The old name."""

from raydax.evaluation.teaching.posterior import Posterior

Lesson = Posterior
