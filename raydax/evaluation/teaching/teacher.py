"""The old name."""

from raydax.evaluation.teaching.committee import Committee

Teacher = Committee
