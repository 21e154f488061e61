"""Methods that judge each row alone."""
