"""Deciding what each column is, and encoding it as features.

`fitting` decides on the source, so its features are the same for any target. `extending` then
learns how a target writes the same columns, and `checks` refuses one that cannot be told.
"""
