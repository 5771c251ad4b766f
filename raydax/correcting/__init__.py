"""A target's rows as the source would have measured them: from standards, or from predictions."""
