"""An inverse problem, and its answer."""
