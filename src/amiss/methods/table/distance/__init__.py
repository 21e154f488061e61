"""The method `distance`."""
