"""The one way to call a classifier that is not ours, for studies, scorers and explanations."""
