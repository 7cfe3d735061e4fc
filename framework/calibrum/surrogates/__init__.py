"""Designs, the surrogates that are fitted to their runs, and the error of those."""
