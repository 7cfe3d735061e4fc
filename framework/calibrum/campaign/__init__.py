"""Answer from the journal or run the solver, within each stage's budget."""
