"""Stored explanations as tables."""
