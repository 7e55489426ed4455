"""Words, sentences, numbers and dates as people write them."""
