"""Exchange runs and surrogates with other programs."""
