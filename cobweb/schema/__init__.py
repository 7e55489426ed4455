"""The edge: checking rows and tables, and encoding them as the kernel's arrays."""
