"""Mathematics that several methods share, and its compiled kernels."""
