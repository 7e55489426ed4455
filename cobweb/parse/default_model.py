"""The default sentence model. It stands apart so that the options load without numba."""

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, for ONNX
