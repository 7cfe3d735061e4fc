"""The contracts of a solver, of the readers of its files, and of the places where it runs."""
