"""The one place where methods are fitted and calibrated: `training` plans the job, and `scorer_fit` does each group."""
