"""What a search's trials depend on besides its options and spaces."""

from pydantic import BaseModel, ConfigDict

FEW_COLUMNS = 5


class Conventions(BaseModel):
    """A folder stores these, so that it resumes to the same trials when a new search's differ.

    defaults: the values of parameters that a setting leaves out, in place of the stages' own.
    few_columns: up to this many columns, the scores compare rows by distance and not by angle.
    keeps_scores: whether trials may keep their probabilities and out-of-fold predictions.
    encoding: the rules by which a table's columns become features.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    defaults: dict[str, bool | int | float | str | None] = {}
    few_columns: int = FEW_COLUMNS
    keeps_scores: bool = True
    encoding: int = 2


CURRENT = Conventions()
