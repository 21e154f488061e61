"""`amiss watch`: lines in, alerts out, and a checkpoint that survives being killed."""
