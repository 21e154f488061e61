"""One reader for each kind of source. `files.FORMATS` and `databases.DATABASES` list them."""
