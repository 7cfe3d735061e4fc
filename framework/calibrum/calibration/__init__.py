"""The stage that finds a posterior."""
