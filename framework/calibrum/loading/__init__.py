"""Find plugins, and build them from the tables of a study."""
