"""What is known of the parameters before any data."""
