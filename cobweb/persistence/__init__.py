"""What users store: the model file, its validation, and migrations from earlier formats."""
