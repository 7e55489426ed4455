"""Helpers that know nothing of trees or tables."""
