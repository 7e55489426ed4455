"""Opening what earlier releases stored. No other package knows of earlier formats."""
