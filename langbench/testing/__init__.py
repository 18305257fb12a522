"""Conformance checks for plugins. Each raises `AssertionError` with what is wrong."""

from langbench.testing.languages import check_language
from langbench.testing.models import check_metric, check_model

__all__ = ["check_language", "check_metric", "check_model"]
