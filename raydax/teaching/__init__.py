"""Asking for the labels of a few target rows, and learning from them with no new search."""
