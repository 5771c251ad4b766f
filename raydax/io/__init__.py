"""Files, frames and arrays as tables of raw cells, and writing files whole."""
