"""The record of every solver run, and which of them still hold."""
