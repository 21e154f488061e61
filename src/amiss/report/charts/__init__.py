"""Figures as Plotly's plain dictionaries. The page embeds them, and `plot` turns them into Plotly figures."""
