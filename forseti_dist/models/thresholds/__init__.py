"""A threshold per group, around any model."""
