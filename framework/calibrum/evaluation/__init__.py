"""What an algorithm sees of the solver: the evaluator, its runs, and checks against them."""
