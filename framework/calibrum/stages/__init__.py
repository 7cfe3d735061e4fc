"""The contract of a stage, and what a stage finds."""
