"""Read a study, and run its stages."""
