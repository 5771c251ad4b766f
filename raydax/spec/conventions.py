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
    random_batches: how many of a study's first batches TPE has no part in.
    thrifty_from: the batch from which TPE is asked only once for each; None for never.
    steering: the score that TPE follows in place of `blend` and `consensus`; None for those.
    prunes: whether a trial whose first draw is hopeless is spared the others.
    models: the models for text and pictures, with their revisions, by the `request` for them.
    frozen_rule: the rule in `migrate` that chooses among the trials, in place of today's.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    defaults: Setting = {}
    few_columns: int = FEW_COLUMNS
    keeps_scores: bool = True
    best_method: bool = True
    skip: tuple[Step, ...] = ()
    random_batches: int = 1
    thrifty_from: int | None = 16
    steering: str | None = None
    prunes: bool = True
    models: dict[str, list[str]] = {}
    frozen_rule: int | None = None

    def __hash__(self) -> int:
        return hash(self.skip)


def request(option: str, given: list[str]) -> str:
    """Such as `text_model a,b`; or just the option, for its default."""
    return f"{option} {','.join(given)}".strip()


CURRENT = Conventions()
