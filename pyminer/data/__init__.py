"""The data classes, and the one reader under them."""
