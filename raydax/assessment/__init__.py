"""How far a model's predictions for its target can be trusted, and why."""
