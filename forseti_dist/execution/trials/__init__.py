"""Fitting models on a repetition's rows and measuring them."""
