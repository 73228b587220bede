"""Tables: where they come from, and how they become the integer arrays that models work on."""
