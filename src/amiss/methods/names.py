"""The registry of methods. It imports none of them, so that listing them is instant."""

TABLE_METHODS = {
    "auto": "auto.TableAuto",
    "distance": "table_auto.method.Distance",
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
    "auto": "auto.SeriesAuto",
    "forecast": "series_auto.method.Forecast",
    "var": "var.VAR",
    "graph": "graph.method.CorrelationGraph",
    "lstm": "lstm.LSTMAutoencoder",
}

METHOD_NAMES = tuple(TABLE_METHODS | SERIES_METHODS)
METHOD_PATHS = (*TABLE_METHODS.values(), *SERIES_METHODS.values())
