"""A study to start from, made from a solver's command and its input files."""
