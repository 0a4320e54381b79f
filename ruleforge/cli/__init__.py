"""The command line. A command imports pandas and numba only if it needs them."""
