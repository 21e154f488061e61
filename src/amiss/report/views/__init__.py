"""What the report's figures show, as plain data of a bounded size, whatever the number of rows."""
