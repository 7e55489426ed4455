"""Changing a tree: learning rows, refining it and absorbing another."""
