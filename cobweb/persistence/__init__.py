"""The model file, and the checks that a tree must pass when it is loaded."""
