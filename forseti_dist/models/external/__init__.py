"""Other people's classifiers as models: named by import path, or given as objects."""
