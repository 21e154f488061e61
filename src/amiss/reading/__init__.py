"""Files and tables in memory in, one typed `Table` out. `sources` is the way in."""
