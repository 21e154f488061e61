"""Hot loops, compiled by numba. Each is serial; `amiss.threads` runs them side by side."""
