"""What `calibrum new-plugin` writes."""
