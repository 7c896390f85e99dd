"""From expressions and scalar functions to Numba functions, for either target."""
