"""The networks and their one training loop. Only `compiled.py` and `backward.py` import JAX at the top."""
