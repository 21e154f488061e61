"""A vector type for kernels, with its operators and its tiles of rows."""
