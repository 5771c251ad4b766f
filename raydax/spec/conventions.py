"""What a search's trials depend on besides its options and spaces."""

from pydantic import BaseModel, ConfigDict

from raydax.spec.reading import Step
from raydax.spec.space import Setting

FEW_COLUMNS = 5


class Conventions(BaseModel):
    """A folder stores these, so that it resumes to the same trials when a new search's differ.

    defaults: the values of parameters that a setting leaves out, in place of the stages' own.
    few_columns: up to this many columns, the scores compare rows by distance and not by angle.
    keeps_scores: whether trials may keep their probabilities and out-of-fold predictions.
    best_method: whether the best of several methods gives the model, or else the first listed.
    skip: the steps of reading that are off, beside those that the job names.
    frozen_rule: the rule in `migrate` that chooses among the trials, in place of today's.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    defaults: Setting = {}
    few_columns: int = FEW_COLUMNS
    keeps_scores: bool = True
    best_method: bool = True
    skip: tuple[Step, ...] = ()
    frozen_rule: int | None = None


CURRENT = Conventions()
