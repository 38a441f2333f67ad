"""A scorer for scikit-learn's own loops, and intervals from the scores that they return."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from skboot._checks import check_level, public, warn
from skboot._data.arrays import as_array, as_numbers
from skboot._evaluate.scores import adjusted_means, design_of, design_of_splits, from_scores
from skboot._fitting.scoring import call_scorer, find_target, respond, wanted_by
from skboot._inference.contrasts import merit
from skboot._metrics.kernel import Kernels
from skboot._metrics.names import adapt, parse
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases, Target
from skboot._results.assemble import Findings
from skboot._typing import Array


class BootstrapScorer:
    """Score splits quickly, then turn the scores into intervals.

    Pass it as ``scoring=``, and the results to :meth:`aggregate`. It keeps no state. A score
    that is undefined on a split is NaN. scikit-learn picks the highest score, so a loss is
    negative in its results however it was spelled; :meth:`aggregate` restores the spelling.

    Parameters
    ----------
    scoring : str, scorer, list or dict
        As in scikit-learn, and also the names that :func:`bootstrap_predictions` takes.
    confidence_level : float, default=0.95
    pos_label : label, optional
        The positive class of a binary metric. By default 1, as in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_validate
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skboot import BootstrapSplit
    >>> scorer, cv = BootstrapScorer("accuracy"), BootstrapSplit(50, random_state=0)
    >>> results = cross_validate(GaussianNB(), *load_iris(return_X_y=True), cv=cv, scoring=scorer)
    >>> scorer.aggregate(results)["accuracy"].method
    'percentile'
    """

    def __init__(
        self, scoring: Any, confidence_level: float = 0.95, *, pos_label: Any = None
    ) -> None:
        self.scoring = scoring
        self.confidence_level = check_level(confidence_level)
        self.pos_label = pos_label
        self._metrics = parse("scoring", scoring)
        self._weight_request: bool | str | None = True

    def __repr__(self) -> str:
        label = "" if self.pos_label is None else f", pos_label={self.pos_label!r}"
        return f"BootstrapScorer({self.scoring!r}, confidence_level={self.confidence_level}{label})"

    @property
    def _several(self) -> bool:
        return not (isinstance(self.scoring, str) or callable(self.scoring))

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any
    ) -> float | dict[str, float]:
        """A fitted estimator's score; a dict of scores if ``scoring`` is a list or a dict."""
        values = None if y is None else as_array("y", y)
        weights = None if sample_weight is None else as_numbers("sample_weight", sample_weight)
        known = getattr(estimator, "classes_", None)
        labels = [as_array("classes_", known)] if getattr(known, "ndim", 0) == 1 else []
        target = find_target(estimator, values, *labels, pos_label=self.pos_label)
        metrics = [adapt(metric, target) for metric in self._metrics]

        def score(together: list[Metric]) -> dict[str, float]:
            try:
                if together[0].scorer:
                    own = {**_requested(together[0], params), "sample_weight": weights}
                    found = [call_scorer(together[0], estimator, X, y, **own)]
                else:
                    found = _kernel_scores(together, estimator, X, values, weights, target)
            except Exception as error:
                if not self._several:
                    raise
                # An error here would corrupt scikit-learn's results for every metric.
                if len(together) > 1:
                    return {k: v for metric in together for k, v in score([metric]).items()}
                warn(f"{together[0].name!r} is NaN on a split, where it raised {error!r:.300}")
                found = [np.nan]
            return {m.name: -s if m.is_loss else s for m, s in zip(together, found, strict=True)}

        parts = [[m for m in metrics if m.kernel], *([m] for m in metrics if m.scorer)]
        scores = {name: s for part in parts if part for name, s in score(part).items()}
        if self._several:
            return {metric.name: scores[metric.name] for metric in metrics}
        return scores[metrics[0].name]

    def _accept_sample_weight(self) -> bool:
        return True  # searches ask this of each scorer in a dict

    def set_score_request(self, *, sample_weight: bool | str | None) -> "BootstrapScorer":
        """Say whether, or under which alias, routing should pass weights. By default it does."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_weight``, and whatever the wrapped scorers request."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        for metric in self._metrics:
            for name, alias in _requests(metric).items():
                if alias and (name != "sample_weight" or alias is not True):
                    request.score.add_request(param=name, alias=alias)
        return request

    def _table(self, results: Any, metric: Metric) -> Array:
        """Scores of shape (candidates, splits), with the metric's natural sign."""
        if not isinstance(results, Mapping) and not hasattr(results, "columns"):
            if len(self._metrics) > 1 or np.ndim(results) != 1:
                raise ValueError(
                    "A plain array must be one metric's score on each split. For several "
                    "metrics, pass the results of cross_validate."
                )
            results = {"test_score": results}
        keys = list(results.keys())
        for name in [metric.name, *["score"] * (len(self._metrics) == 1)]:
            pattern = re.compile(rf"split\d+_test_{re.escape(str(name))}")
            found = [results[key] for key in keys if pattern.fullmatch(key)]
            if found or f"test_{name}" in keys:
                table = np.array(found or results[f"test_{name}"], float).T
                table = np.atleast_2d(np.where(np.isfinite(table), table, np.nan))
                return np.abs(table) if metric.is_loss else table
        raise ValueError(
            f"The results hold no scores for {metric.name!r}, only {keys[:8]}. "
            "Pass results that were made with this scorer."
        )

    def best_index(self, cv_results: Mapping[str, Any]) -> int:
        """For ``refit=``: the best candidate on the first metric, whatever splits lack a score."""
        metric = self._metrics[0]
        with np.errstate(all="ignore"):
            means = adjusted_means(self._table(cv_results, metric))
        if np.isnan(means).all():
            raise ValueError(
                f"{metric.name!r} is undefined on every split, so no candidate is best. Check the "
                "warnings, or use StratifiedBootstrapSplit to keep rare classes in the test sets."
            )
        if "iter" in cv_results:  # of a halving search, only the last round counts
            means[cv_results["iter"] < max(cv_results["iter"])] = np.nan
        return int(merit(means, metric.best).argmax())

    @public
    def aggregate(self, results: Any, cv: Any = None, *, n_samples: int | None = None) -> Any:
        """Turn split scores into intervals, with no further fits.

        Parameters
        ----------
        results : dict, array-like or fitted search
            From ``cross_validate``, ``cross_val_score``, ``GridSearchCV`` or
            ``RandomizedSearchCV``.
        cv : splitter, int or list of splits, optional
            What made the splits. Bootstrap splits give percentiles, and others the corrected t
            interval. A search knows its own; otherwise the default assumes the bootstrap.
        n_samples : int, optional
            The number of rows, needed only if ``cv`` gives its sizes as counts.

        Returns
        -------
        Report or Comparison
            For a search, a Comparison whose models are named by their parameters. Its
            difference of two candidates is a corrected t interval.
        """
        if hasattr(results, "fit"):
            if not hasattr(results, "cv_results_"):
                raise ValueError(f"This {type(results).__name__} has no cv_results_. Fit it first.")
            if cv is None:
                cv = results.n_splits_ if results.cv is None else results.cv
            if results.refit is True and np.isnan(results.best_score_):
                warn(
                    "Some splits have no score, so the search refitted its first candidate and "
                    "not the best. Pass refit=scorer.best_index, and fit again."
                )
            results = results.cv_results_
        tables = [self._table(results, metric) for metric in self._metrics]
        count = tables[0].shape[1]
        if count < 2:
            raise ValueError(f"An interval needs the scores of at least 2 splits, got {count}.")
        named = results if hasattr(results, "keys") and np.ndim(results) != 1 else {}
        if "iter" in named:
            raise ValueError(
                "A halving search scores its candidates on different rows, so they cannot be "
                "paired. Pass its finalists to compare_estimators."
            )
        if cv is None and "indices" in named:
            design = design_of_splits(
                zip(*map(named["indices"].get, ("train", "test")), strict=True)
            )
        else:
            design = design_of(cv, count, n_samples)
        scored = zip(self._metrics, tables, strict=True)
        each = [
            from_scores(metric.widen_bounds(table), table, design, 0) for metric, table in scored
        ]
        findings = Findings(each, design.description, [])
        if "params" in named:
            return findings.comparison(_candidate_names(named["params"]), self.confidence_level)
        return findings.report(self.confidence_level)


def _kernel_scores(
    metrics: list[Metric], estimator: Any, X: Any, y: Any, weights: Array | None, target: Target
) -> list[float]:
    cases = Cases(
        target, target.encode(y), respond(estimator, lambda: X, target, wanted_by(metrics))
    )
    with np.errstate(all="ignore"):
        kernels = Kernels([metric.kernel(cases) for metric in metrics if metric.kernel])
        return kernels(np.ones((1, len(y))) if weights is None else weights[None])[:, 0].tolist()


def _requests(metric: Metric) -> dict[str, Any]:
    if not hasattr(metric.scorer, "get_metadata_routing"):
        return {}
    return dict(get_routing_for_object(metric.scorer).score.requests)


def _requested(metric: Metric, params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if _requests(metric).get(name)}


def _candidate_names(candidates: Any) -> list[str]:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())

    names = [
        ", ".join(f"{k}={text(v)}" for k, v in each.items()) or "default" for each in candidates
    ]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} (#{i})" for i, name in enumerate(names)]
