"""Get ``params``, weights and groups to the estimators, the splitter and the scorers."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from skboot._checks import warn
from skboot._sampling.reading import is_splitter, takes_groups
from skboot._typing import CV, Estimator

WEIGHTS, GROUPS = "sample_weight", "groups"
_SEARCHES = (GridSearchCV, RandomizedSearchCV)


@dataclass(frozen=True)
class FitParams:
    values: dict[str, Any]
    needs_routing: bool = False  # though the user has it off


def routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def route(
    estimators: Sequence[Estimator], cv: CV, params: Mapping[str, Any], scored: Collection[str]
) -> tuple[list[FitParams], dict[str, Any]]:
    """Each estimator's fit parameters, and the splitter's.

    ``params`` includes the weights and groups, and ``scored`` names those that scorers request.
    The estimators must be clones, since their requests may be set.
    """
    split = {GROUPS: params[GROUPS]} if GROUPS in params else {}
    if not routing_enabled():
        return [_without_routing(estimator, params, scored) for estimator in estimators], split
    scores = MetadataRequest(owner="skboot")
    for name in WEIGHTS, GROUPS, *scored:
        scores.score.add_request(param=name, alias=True)
    router = MetadataRouter(owner="skboot").add(scores=scores, method_mapping=_calls("score"))
    for i, estimator in enumerate(estimators):
        request = get_routing_for_object(estimator)
        if WEIGHTS in params and isinstance(request, MetadataRequest):
            if WEIGHTS not in request.fit.requests:
                _warn_unweighted(estimator)
            elif request.fit.requests[WEIGHTS] is None:
                estimator.set_fit_request(sample_weight=True)
        router.add(**{f"model{i}": estimator}, method_mapping=_calls("fit"))
    router.add(splitter=cv if is_splitter(cv) else None, method_mapping=_calls("split"))
    routed = process_routing(router, "fit", **params)
    fits = [FitParams(dict(routed[f"model{i}"]["fit"])) for i in range(len(estimators))]
    return fits, {**split, **routed["splitter"]["split"]}


def _calls(method: str) -> MethodMapping:
    return MethodMapping().add(caller="fit", callee=method)


def _without_routing(
    estimator: Estimator, params: Mapping[str, Any], scored: Collection[str]
) -> FitParams:
    """By keyword where that reaches; otherwise routing is switched on for the fit alone."""
    values = {k: v for k, v in params.items() if k not in (WEIGHTS, GROUPS, *scored)}
    parts = [estimator, *(p for p in estimator.get_params(deep=True).values() if _is_fitted_by(p))]
    takers = [part for part in parts if _takes_groups(part)] if GROUPS in params else []
    if takers:
        values[GROUPS] = np.asarray(params[GROUPS])
    by_keyword = isinstance(estimator, _SEARCHES) or has_fit_parameter(estimator, GROUPS)
    routed = any(part is not estimator or not by_keyword for part in takers)
    if WEIGHTS not in params:
        return FitParams(values, routed)
    if not routed and (keyword := _weight_keyword(estimator)):
        return FitParams({**values, keyword: params[WEIGHTS]})
    # A few meta-estimators do not implement routing.
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        for part in parts:
            _request_weights(part)
        if get_routing_for_object(estimator).consumes("fit", [WEIGHTS]) and any(
            hasattr(part, "predict") and has_fit_parameter(part, WEIGHTS) for part in parts
        ):
            return FitParams({**values, WEIGHTS: params[WEIGHTS]}, True)
    _warn_unweighted(estimator)
    return FitParams(values, routed)


def _is_fitted_by(parameter: object) -> bool:
    return hasattr(parameter, "fit") and hasattr(parameter, "get_params")


def _takes_groups(part: Estimator) -> bool:
    # A wrapped bootstrap takes groups whatever its cv is.
    return takes_groups(getattr(part, "cv", None)) or hasattr(part, "store_estimators")


def _weight_keyword(estimator: Estimator) -> str | None:
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        inner = _weight_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, _SEARCHES):
        return _weight_keyword(estimator.estimator)
    if isinstance(estimator, TransformedTargetRegressor):
        return WEIGHTS if estimator.regressor is None else _weight_keyword(estimator.regressor)
    return WEIGHTS if hasattr(estimator, "fit") and has_fit_parameter(estimator, WEIGHTS) else None


def _request_weights(part: Estimator) -> None:
    """As with a keyword, the steps that predict get the weights, and transformers do not."""
    if has_fit_parameter(part, WEIGHTS):
        part.set_fit_request(sample_weight=hasattr(part, "predict"))
    if hasattr(part, "set_score_request"):
        part.set_score_request(sample_weight=True)
    scoring = getattr(part, "scoring", None)
    if isinstance(scoring, str):
        part.scoring = _weighted(scoring)
    elif isinstance(scoring, list | tuple):
        part.scoring = {name: _weighted(name) for name in scoring}
    elif isinstance(scoring, dict):
        part.scoring = {name: _weighted(each) for name, each in scoring.items()}
    elif scoring is not None:
        part.scoring = _weighted(scoring)


def _weighted(scoring: Any) -> Any:
    scorer = get_scorer(scoring)
    if hasattr(scorer, "set_score_request"):
        scorer.set_score_request(sample_weight=True)
    return scorer


def _warn_unweighted(estimator: Estimator) -> None:
    warn(
        f"{type(estimator).__name__} cannot be fitted with sample_weight, so the weights count "
        "in the scores only."
    )
