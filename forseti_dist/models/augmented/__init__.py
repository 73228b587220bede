"""Tree-augmented naive Bayes and 3D-BN."""
