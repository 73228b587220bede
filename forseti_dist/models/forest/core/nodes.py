"""How trees are laid out: end to end in one array of nodes."""

import numpy as np

MISSING_CODE = 255

# A row goes left if (code + missing_left) mod 256 <= cut: adding 1 wraps MISSING_CODE round to 0.
# `left` counts from the tree's root, and the right child follows it. A leaf leads to itself.
NODE = np.dtype(
    [
        ("rate", np.float64),
        ("left", np.uint32),
        ("feature", np.uint32),
        ("cut", np.uint8),
        ("missing_left", np.uint8),
    ],
    align=True,
)
