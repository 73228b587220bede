"""Logistic regression, plain and constrained."""
