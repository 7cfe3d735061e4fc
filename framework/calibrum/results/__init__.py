"""results.h5 and the summary: writing them, and reading them back."""
