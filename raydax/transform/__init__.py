"""`python -m raydax.transform`. From Python, a model has the method `transform`."""
