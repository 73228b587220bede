"""The explainers on DataFrames and users' models: columns in, the core's work, the user's own values out."""
