"""Words, numbers and dates as people write them. Each function here takes one cell's text."""
