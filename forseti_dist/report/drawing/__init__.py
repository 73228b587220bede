"""Charts as plain shapes, laid out once and written as both SVG and PDF.

A study has a dozen figures or more, and Matplotlib takes about 0.4 s for each.
"""
