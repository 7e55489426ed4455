"""Small public tables, read by `cobweb.datasets`."""
