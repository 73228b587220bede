"""Explanations on plain arrays: pure functions of a `Table`, a function that scores one, and a seed."""
