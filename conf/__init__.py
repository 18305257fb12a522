"""Hydra configuration, and the built-in suites and protocols."""
