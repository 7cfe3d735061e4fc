"""Array mathematics that knows nothing of studies."""
