"""Job files and search-space files, validated."""
