"""Changing a tree: learning and forgetting rows, refitting, refining, and absorbing another."""
