"""The search for counterfactuals: NSGA-II, and what it may change."""
