"""Naive Bayes and the latent-label network, and the core of all networks."""
