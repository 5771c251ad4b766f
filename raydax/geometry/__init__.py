"""Pure functions on matrices. Rows are samples."""
