"""One naive Bayes per group."""
