"""One small typed contract for each kind of plugin."""
