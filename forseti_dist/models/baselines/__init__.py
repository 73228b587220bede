"""Plain and dummy models, which the others are read against."""
