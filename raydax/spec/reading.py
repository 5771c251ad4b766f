"""The options that settle how a user's files are read."""

from pydantic import BaseModel, ConfigDict


class ReadOptions(BaseModel):
    """Each field is a command-line flag and a job-file key; its description is the help."""

    model_config = ConfigDict(extra="forbid", frozen=True)
