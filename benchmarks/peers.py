"""The peers on a raw table, each with its defaults.

CatBoost and a linear model get cross-conformal intervals. The explainable boosting machine is the other model that
can be read, and NGBoost the other one that states its own intervals.
"""

import warnings

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from ngboost import NGBClassifier, NGBRegressor
from ngboost.distns import k_categorical
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables import rms


def text_columns(X):
    return list(X.select_dtypes(exclude="number"))


def with_named_gaps(X):
    return X.assign(
        **{name: X[name].astype(object).fillna("(missing)").astype(str) for name in text_columns(X)}
    )


def with_categories(X):
    return X.astype(dict.fromkeys(text_columns(X), "category"))


def catboost(X, *, classes, threads=1):
    kind = CatBoostClassifier if classes else CatBoostRegressor
    return kind(cat_features=text_columns(X), verbose=False, allow_writing_files=False, thread_count=threads)


def encoder(X):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    labels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((labels, text_columns(X)), remainder=numbers)


def linear(X, *, classes):
    return make_pipeline(
        encoder(X),
        LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)
        if classes
        else RidgeCV(np.logspace(-6, 4, 41)),
    )


def interval_score(low, high, y):
    """Winkler's score of 95% intervals: their width, and 40 times the distance by which they miss."""
    return float(np.mean(high - low + 40 * (np.maximum(low - y, 0) + np.maximum(y - high, 0))))


def cross_conformal(peer, X, z, X_test):
    """Return the peer's predictions, and the 95% quantile of its errors in five folds."""
    errors = np.concatenate(
        [
            np.abs(peer(X, classes=False).fit(X.iloc[train], z[train]).predict(X.iloc[test]) - z[test])
            for train, test in KFold(5, shuffle=True, random_state=0).split(X)
        ]
    )
    reach = np.sort(errors)[int(np.ceil(0.95 * (len(z) + 1))) - 1]
    return peer(X, classes=False).fit(X, z).predict(X_test), reach


def on_amounts(X, X_test, y, y_test):
    """Return each peer's RMS error, and the best interval score of either, on y or on ln y."""
    X, X_test, found, scores = with_named_gaps(X), with_named_gaps(X_test), {}, {}
    for peer in (catboost, linear):
        name = peer.__name__
        mean, reach = cross_conformal(peer, X, y, X_test)
        found[name] = rms(mean - y_test)
        scores[f"interval: {name}"] = interval_score(mean - reach, mean + reach, y_test)
        if y.min() > 0:
            mean, reach = cross_conformal(peer, X, np.log(y), X_test)
            scores[f"interval: {name} on ln y"] = interval_score(
                np.exp(mean - reach), np.exp(mean + reach), y_test
            )
    return found | scores


def on_classes(X, X_test, y, y_test):
    """Return each peer's log loss."""
    X, X_test, found = with_named_gaps(X), with_named_gaps(X_test), {}
    for peer in (catboost, linear):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # LogisticRegressionCV is changing its attributes.
            model = peer(X, classes=True).fit(X, y)
        found[peer.__name__] = log_loss(y_test, model.predict_proba(X_test))
    return found


def others(X, X_test, y, y_test):
    """Return the RMS error or the log loss of the last two peers, and how NGBoost's intervals fare."""
    X, X_test, classes = with_named_gaps(X), with_named_gaps(X_test), y.dtype.kind != "f"
    encoding = encoder(X).fit(X)
    Z, Z_test = encoding.transform(X), encoding.transform(X_test)
    with warnings.catch_warnings():
        # It says that it cannot draw gaps, or the pairs of many classes.
        warnings.simplefilter("ignore", UserWarning)
        ebm = (ExplainableBoostingClassifier if classes else ExplainableBoostingRegressor)(n_jobs=1).fit(X, y)
    if classes:
        labels, numbers = np.unique(y, return_inverse=True)
        boosted = NGBClassifier(k_categorical(len(labels)), verbose=False, random_state=0).fit(Z, numbers)
        return {
            "ebm": log_loss(y_test, ebm.predict_proba(X_test)),
            "ngboost": log_loss(y_test, boosted.predict_proba(Z_test)),
        }
    stated = NGBRegressor(verbose=False, random_state=0).fit(Z, y).pred_dist(Z_test).dist
    low, high = stated.interval(0.95)
    return {
        "ebm": rms(ebm.predict(X_test) - y_test),
        "ngboost": rms(stated.mean() - y_test),
        "ngboost's interval": interval_score(low, high, y_test),
        "ngboost's coverage": np.mean((low <= y_test) & (y_test <= high)),
    }
