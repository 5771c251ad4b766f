"""One trial, label-free scores, selection and grading."""
