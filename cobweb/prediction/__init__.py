"""Questions about rows: where they go, what they lack, and how odd they are."""
