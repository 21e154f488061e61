"""The default for a series."""

from amiss.methods.var import VAR


class SeriesAuto(VAR):
    name = "auto"
