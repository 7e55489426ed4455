"""What users see of a tree: concepts, the graph, a row's path, and words for them."""
