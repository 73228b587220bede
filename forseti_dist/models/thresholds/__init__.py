"""The most accurate fair decision, around any model."""
