"""Any table as named columns of raw cells: frames, arrays, rows and nested records."""
