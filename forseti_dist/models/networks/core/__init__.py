"""Discrete Bayesian networks around one binary class, on integer arrays.

Data is a byte matrix with one row per node. A code that is not below its node's size is unknown.
"""
