"""The registry of methods. It imports none of them, so that listing them is instant."""

TABLE_METHODS = {
    "auto": "table_auto.TableAuto",
    "kmeans": "kmeans.KMeans",
    "pca": "pca.PCA",
    "cblof": "cblof.CBLOF",
    "gmm": "gmm.GaussianMixture",
    "hierarchical": "hierarchical.Hierarchical",
    "dbscan": "dbscan.DBSCAN",
    "som": "som.SOM",
    "regression": "regression.QuadraticRegression",
    "autoencoder": "autoencoder.Autoencoder",
}

SERIES_METHODS = {
    "auto": "series_auto.SeriesAuto",
    "var": "var.VAR",
    "graph": "graph.CorrelationGraph",
    "lstm": "lstm.LSTMAutoencoder",
}

METHOD_NAMES = tuple(TABLE_METHODS | SERIES_METHODS)
METHOD_PATHS = (*TABLE_METHODS.values(), *SERIES_METHODS.values())
