"""A scorer for scikit-learn's own loops, and intervals from the scores that they return."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.metadata_routing import MetadataRequest

from skboot._api import split_tables
from skboot._api.describing import of_aggregate
from skboot._callers import sklearn_callers
from skboot._checks import check_level, check_models, public, warn
from skboot._inference.contrasts import merit
from skboot._inference.split_scores import adjusted_means, from_split_scores
from skboot._metrics.fitted import FittedModel
from skboot._metrics.metric import Metric
from skboot._metrics.names import parse
from skboot._results.assemble import Answer, Answers
from skboot._results.comparison import Comparison
from skboot._sampling.reading import read_sizes
from skboot._typing import CV, Array, Bounds, Estimator, Label, Metrics, Rows


class BootstrapScorer:
    """Score splits quickly, then turn the scores into intervals.

    Pass it as ``scoring=``, and the results to :meth:`aggregate`. It keeps no state. A score
    that is undefined on a split is NaN. scikit-learn picks the highest score, so a loss is
    negative in its results however it was spelled. In a search, a metric that is best at some
    value, such as a calibration slope, shows its distance from there, negated.
    :meth:`aggregate` restores both.

    Parameters
    ----------
    scoring : str, scorer, list or dict
        As in scikit-learn, and also the names that :func:`bootstrap_predictions` takes.
    confidence_level : float, default=0.95
    pos_label : label, optional
        The positive class of a binary metric. By default 1, as in scikit-learn.

    See Also
    --------
    bootstrap_validate : For the score of the model trained on all rows.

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
        self, scoring: Metrics, confidence_level: float = 0.95, *, pos_label: Label = None
    ) -> None:
        self.scoring = scoring
        self.confidence_level = check_level(confidence_level)
        self.pos_label = pos_label
        self._metrics = parse("scoring", scoring)
        for metric in self._metrics:
            if metric.base and metric.ideal is None:
                raise ValueError(
                    f"The entries of {metric.name!r} are better in different directions, which "
                    "aggregate could not tell from the results. Ask an Evaluation for them."
                )
            metric.known_ideal  # noqa: B018  (raises now, and not on every split)
        self._weight_request: bool | str | None = True

    def __repr__(self) -> str:
        label = "" if self.pos_label is None else f", pos_label={self.pos_label!r}"
        return f"BootstrapScorer({self.scoring!r}, confidence_level={self.confidence_level}{label})"

    @property
    def _several(self) -> bool:
        return not (isinstance(self.scoring, str) or callable(self.scoring))

    def __call__(
        self,
        estimator: Estimator,
        X: Rows,
        y: Rows | None = None,
        sample_weight: Rows | None = None,
        **params: Any,
    ) -> float | dict[str, float]:
        """A fitted estimator's score; a dict of scores if ``scoring`` is a list or a dict."""
        model, scores = FittedModel(estimator, X, y, sample_weight, self.pos_label), {}
        for metric in self._metrics:
            try:
                for entry, value in model.scores(metric, params).items():
                    scores[entry.name] = split_tables.to_sklearn(value, metric.known_ideal)
            except Exception as error:
                if not self._several:
                    raise
                # An error here would corrupt scikit-learn's results for every metric.
                warn(f"{metric.name!r} is NaN on a split, where it raised {error!r:.300}")
                scores[metric.name] = np.nan
        alone = not self._several and list(scores) == [self._metrics[0].name]
        return scores[self._metrics[0].name] if alone else scores

    def _accept_sample_weight(self) -> bool:
        return True  # searches ask this of each scorer in a dict

    @property
    def _score_func(self) -> NoReturn:
        """A threshold tuner never calls its scorer, but takes it apart, starting here."""
        for frame in sklearn_callers():
            tuner = frame.f_locals.get("self")
            if isinstance(tuner, TunedThresholdClassifierCV) and tuner.scoring is self:
                raise ValueError(
                    f"TunedThresholdClassifierCV cannot use scoring={self!r}: it takes only "
                    "scikit-learn's own scorers. Pass a name such as scoring='f1', or a scorer "
                    "from make_scorer. A bootstrap splitter works as its cv."
                )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute '_score_func'")

    def set_score_request(self, *, sample_weight: bool | str | None) -> "BootstrapScorer":
        """Say whether, or under which alias, routing should pass weights. By default it does."""
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_weight``, and whatever the wrapped scorers request."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        for metric in self._metrics:
            for name, alias in (metric.adapter.requests if metric.adapter else {}).items():
                if alias and (name != "sample_weight" or alias is not True):
                    request.score.add_request(param=name, alias=alias)
        return request

    def best_index(self, cv_results: Mapping[str, Any]) -> int:
        """For ``refit=``: the best candidate on the first metric, whatever splits lack a score.

        Parameters
        ----------
        cv_results : mapping
            A search's ``cv_results_``.

        Returns
        -------
        int
        """
        metric, table = next(iter(split_tables.read(cv_results, self._metrics).items()))
        with np.errstate(all="ignore"):
            means = adjusted_means(table)
        if np.isnan(means).all():
            raise ValueError(
                f"{metric.name!r} is undefined on every split, so no candidate is best. Check the "
                "warnings, or use StratifiedBootstrapSplit to keep rare classes in the test sets."
            )
        if "iter" in cv_results:  # of a halving search, only the last round counts
            means[cv_results["iter"] < max(cv_results["iter"])] = np.nan
        return int(merit(means, metric.known_ideal).argmax())

    @public
    def aggregate(self, results: Any, cv: CV = None, *, n_samples: int | None = None) -> Any:
        """Turn split scores into intervals, with no further fits.

        Parameters
        ----------
        results : dict, array-like, fitted search, or mapping from model name to results
            From ``cross_validate``, ``cross_val_score``, ``GridSearchCV`` or
            ``RandomizedSearchCV``. Several models' results must come from the same splits, which
            is checked if they were made with ``return_indices=True``.
        cv : splitter, int or list of splits, optional
            What made the splits. Bootstrap splits give percentiles, and others the corrected t
            interval. A search knows its own; otherwise the default assumes the bootstrap.
        n_samples : int, optional
            The number of rows, needed only if the sizes of the splits depend on it, as with a
            ``TimeSeriesSplit`` that has a ``max_train_size``, ``test_size`` or ``gap``.

        Returns
        -------
        Report or Comparison
            For a search, a Comparison whose models are named by their parameters. Its
            difference of two candidates is a corrected t interval. So it is for a mapping of
            several results, with its keys as the names.
        """
        if split_tables.holds_several(results):
            return self._paired(results, cv, n_samples)
        candidates = None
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
            if hasattr(results, "trials_"):  # Optuna keeps the parameters apart
                candidates = [trial.params for trial in results.trials_]
            results = results.cv_results_
        tables, keys = split_tables.read(results, self._metrics), split_tables.keys_of(results)
        if "iter" in keys:
            raise ValueError(
                "A halving search scores its candidates on different rows, so they cannot be "
                "paired. Pass its finalists to compare_estimators."
            )
        answers = self._answers(
            tables, split_tables.splits_of(results) if cv is None else cv, n_samples
        )
        n_candidates = len(answers.accounts)
        if "params" in keys:
            candidates = results["params"]
        if candidates is None and n_candidates == 1:
            return answers.report(self.confidence_level)
        names = _candidate_names([{}] * n_candidates if candidates is None else candidates)
        return answers.comparison(names, self.confidence_level)

    def _paired(self, results: Mapping[Label, Any], cv: CV, n_samples: int | None) -> Comparison:
        check_models("results", results)
        tables = split_tables.read_several(results, self._metrics)
        splits = split_tables.shared_splits(results, cv)
        answers = self._answers(tables, splits if cv is None else cv, n_samples)
        return answers.comparison(list(results), self.confidence_level)

    def _answers(self, tables: Mapping[Metric, Array], cv: CV, n_samples: int | None) -> Answers:
        n_models, count = next(iter(tables.values())).shape
        if count < 2:
            raise ValueError(f"An interval needs the scores of at least 2 splits, got {count}.")
        kind, ratio = read_sizes(cv, count, n_samples)
        each = []
        for metric, table in tables.items():
            scores = table / metric.factor
            each.append(
                Answer(metric, from_split_scores(scores, _bounds(metric, scores), kind, ratio, 0))
            )
        account = of_aggregate(kind, count, cv, self.pos_label)
        return Answers(each, [account] * n_models, account.design)


def _bounds(metric: Metric, scores: Array) -> Bounds:
    """Less those that the scores break, since the target is not known here."""
    low, high = metric.bounds
    return -np.inf if (scores < low).any() else low, np.inf if (scores > high).any() else high


def _candidate_names(candidates: Any) -> list[str]:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())

    names = [
        ", ".join(f"{k}={text(v)}" for k, v in each.items()) or "default" for each in candidates
    ]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} (#{i})" for i, name in enumerate(names)]
