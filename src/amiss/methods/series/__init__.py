"""Methods that judge a row by those before it."""
