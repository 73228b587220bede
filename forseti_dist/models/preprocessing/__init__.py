"""Methods that change the rows from which any model learns."""
