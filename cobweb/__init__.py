"""Incremental conceptual clustering."""
