"""What each column is, and the way from a table to the features that methods see and back.

A `Schema` turns a table into a `Recording`, whose cells are all numbers: a category is its level's
number. An `Encoder` turns cells into a `Block` of scaled features.
"""
