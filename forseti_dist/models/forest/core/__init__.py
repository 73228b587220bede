"""SCAFF trees (Pereira Barata et al. 2023) on a byte matrix with one row per feature."""
