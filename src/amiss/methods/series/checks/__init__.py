"""The checks of the series default. Each turns residuals into lines of evidence."""
