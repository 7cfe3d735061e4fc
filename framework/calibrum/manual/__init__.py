"""Describe the installed plugins and their options."""
