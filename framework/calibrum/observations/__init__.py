"""Measurements, their noise, and how outputs are compared with them."""
