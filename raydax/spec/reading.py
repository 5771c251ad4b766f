"""The options that settle how a user's files are read."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

Format = Literal["csv", "tsv", "data", "arff", "svmlight", "xlsx", "parquet", "npz", "npy", "mat"]
# What raydax does to a user's data unless `skip` names it. docs/reference.md explains each.
Step = Literal[
    "dates",
    "clocks",
    "missing-codes",
    "padded-codes",
    "spellings",
    "copies",
    "text",
    "images",
    "tfidf",
    "unit-summaries",
    "marks",
    "reduction",
    "largest-file",
    "further-files",
]
_SAME_FORMAT = {
    "txt": "csv",
    "dat": "data",
    "keel": "arff",
    "libsvm": "svmlight",
    "svm": "svmlight",
}


class ReadOptions(BaseModel):
    """Each field is a command-line flag and a job-file key; its description is the help."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: list[str] = Field(
        default=[], description="The column to predict; several for a regression's outputs."
    )
    id: str | None = Field(
        default=None, description="A column that names the rows; copied to the predictions."
    )
    domain: str | None = Field(
        default=None, description="In one table of both domains, the column that tells them apart."
    )
    group: str | None = Field(
        default=None,
        description="A column whose equal values keep source rows in one fold, such as a patient.",
    )
    weight: str | None = Field(default=None, description="A column of the source rows' weights.")
    incumbent: list[str] = Field(
        default=[],
        description="The target's column with the predictions of the model in use today, to "
        "compare with; one for each output. It is never a feature.",
    )
    task: Literal["classification", "regression"] | None = Field(
        default=None,
        description="Whether the labels are classes or quantities. Default: classes, unless they "
        "are plainly quantities.",
    )
    ignore: list[str] = Field(default=[], description="Columns that are not features.")
    categorical: list[str] = Field(
        default=[], description="Columns to encode as categories although they hold numbers."
    )
    text: list[str] = Field(
        default=[], description="Columns of free text, where raydax would not see it by itself."
    )
    images: list[str] = Field(
        default=[],
        description="Columns of pictures' paths, where raydax would not see it by itself.",
    )
    text_model: list[str] = Field(
        default=[],
        description="What makes features of text: a Hugging Face model's name, a model's folder, "
        "or tfidf. Several are searched over. Default: a multilingual model if the extra `text` is "
        "installed, and tfidf.",
    )
    image_model: list[str] = Field(
        default=[],
        description="What makes features of pictures: a Hugging Face model's name, or a model's "
        "folder. Several are searched over. Default: facebook/dinov2-small.",
    )
    missing: list[str] = Field(
        default=[], description="Further spellings of an empty feature cell, such as -999."
    )
    unlabelled: list[str] = Field(
        default=[], description="Labels that stand for no label, such as NA or -1."
    )
    format: Format | None = Field(
        default=None, description="The format of files whose extension doesn't say."
    )
    delimiter: str | None = Field(
        default=None, description="The character between cells, or 'tab' or 'space'."
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where a number such as 1,234 is ambiguous."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of text files that are not UTF-8, such as cp1252."
    )
    header_row: int | None = Field(
        default=None, ge=0, description="The row that names the columns, from 1; 0 if none does."
    )
    sheet: str | None = Field(default=None, description="The sheet to read in an .xlsx file.")
    features_key: str | None = Field(
        default=None, description="The feature matrix's name in a .mat or .npz file."
    )
    labels_key: str | None = Field(
        default=None, description="The labels' name in a .mat or .npz file."
    )
    samples_in: Literal["rows", "columns"] | None = Field(
        default=None, description="Where a table or a square matrix has its samples."
    )
    as_is: list[str] = Field(
        default=[],
        description="Columns to take as they are written, although they look like a clock, a date "
        "or a code, hold a value such as -999, or have other categories in the target.",
    )
    recode: list[str] = Field(
        default=[],
        description="What the target's spellings of a category mean in the source, each as "
        "COLUMN:TARGET=SOURCE, as in sex:1=female,sex:2=male.",
    )
    rename: list[str] = Field(
        default=[],
        description="Columns that have another name in the source, each as NEW=OLD, where OLD is "
        "the source's name.",
    )
    skip: list[Step] = Field(
        default=[],
        description=f"Steps of reading to turn off for all columns: {', '.join(get_args(Step))}.",
    )

    @field_validator("format", mode="before")
    @classmethod
    def _as_spelt_here(cls, given: Any) -> Any:
        name = given.lower().lstrip(".") if isinstance(given, str) else None
        return _SAME_FORMAT.get(name, name) if name else given

    @property
    def roles(self) -> list[str]:
        """The columns that are read for another purpose than as features."""
        named = (*self.label, self.id, self.domain, self.group, self.weight, *self.incumbent)
        return [name for name in named if name]
