"""Get ``params``, weights and groups to the estimators, the splitter and the scorers."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegressionCV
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
from skboot._sampling.leaks import refitted_parts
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
    estimators: Sequence[Estimator],
    cv: CV,
    params: Mapping[str, Any],
    own_params: Sequence[Mapping[str, Any]],
    scored: Collection[str],
) -> tuple[list[FitParams], dict[str, Any]]:
    """Each estimator's fit parameters, and the splitter's.

    ``params`` includes the weights and groups, and ``scored`` names those that scorers request.
    ``own_params`` are for one estimator each. Those must be clones, since requests may be set.
    """
    split = {GROUPS: params[GROUPS]} if GROUPS in params else {}
    pairs = list(zip(estimators, own_params, strict=True))
    if not routing_enabled():
        return [_without_routing(each, {**params, **own}, scored) for each, own in pairs], split
    scores = MetadataRequest(owner="skboot")
    for name in WEIGHTS, GROUPS, *scored:
        scores.score.add_request(param=name, alias=True)
    router = MetadataRouter(owner="skboot").add(scores=scores, method_mapping=_calls("score"))
    for i, (estimator, own) in enumerate(pairs):
        request = get_routing_for_object(estimator)
        if WEIGHTS in params and not _can_be_weighted(estimator):
            _warn_unweighted(estimator)
        unsaid = (
            isinstance(request, MetadataRequest) and request.fit.requests.get(WEIGHTS, 0) is None
        )
        if unsaid and WEIGHTS in {**params, **own}:
            estimator.set_fit_request(sample_weight=True)
        router.add(**{f"model{i}": estimator}, method_mapping=_calls("fit"))
    router.add(splitter=cv if is_splitter(cv) else None, method_mapping=_calls("split"))
    routed, fits = process_routing(router, "fit", **params), []
    for i, (estimator, own) in enumerate(pairs):
        alone = (
            MetadataRouter(owner="skboot").add(model=estimator, method_mapping=_calls("fit"))
            if own
            else None
        )
        fits.append(
            FitParams(
                {
                    **routed[f"model{i}"]["fit"],
                    **process_routing(alone, "fit", **own)["model"]["fit"],
                }
            )
        )
    return fits, {**split, **routed["splitter"]["split"]}


def _calls(method: str) -> MethodMapping:
    return MethodMapping().add(caller="fit", callee=method)


def _without_routing(
    estimator: Estimator, params: Mapping[str, Any], scored: Collection[str]
) -> FitParams:
    """By keyword where that reaches; otherwise routing is switched on for the fit alone."""
    values = {k: v for k, v in params.items() if k not in (WEIGHTS, GROUPS, *scored)}
    parts = _parts(estimator)
    takers = [part for part in parts if _takes_groups(part)] if GROUPS in params else []
    if takers:
        values[GROUPS] = np.asarray(params[GROUPS])
    keyword = _keyword(estimator, GROUPS)
    routed = len(takers) > 1 or (
        bool(takers) and not (keyword and takers[0] is _last_step(estimator))
    )
    weight_keyword = _keyword(estimator, WEIGHTS)
    if not routed and (WEIGHTS not in params or weight_keyword):
        if takers:
            values[str(keyword)] = values.pop(GROUPS)
        return FitParams(
            values
            | ({weight_keyword: params[WEIGHTS]} if weight_keyword and WEIGHTS in params else {})
        )
    # A few meta-estimators do not implement routing.
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        for name in values:
            step, _, parameter = name.rpartition("__")
            if hasattr(owner := estimator.get_params().get(step), "set_fit_request"):
                owner.set_fit_request(**{parameter: name})
        if WEIGHTS not in params:
            return FitParams(values, True)
        for part in parts:
            _request_weights(part)
        if get_routing_for_object(estimator).consumes("fit", [WEIGHTS]) and _can_be_weighted(
            estimator
        ):
            return FitParams({**values, WEIGHTS: params[WEIGHTS]}, True)
    _warn_unweighted(estimator)
    return FitParams(values, routed)


def _parts(estimator: Estimator) -> list[Estimator]:
    """Frozen ones are left out: they are the user's own objects, and take nothing."""
    return [part for part in refitted_parts(estimator) if hasattr(part, "fit")]


def _can_be_weighted(estimator: Estimator) -> bool:
    """The weights of a scaler before a model that takes none do not count."""
    parts = [part for part in _parts(estimator) if hasattr(part, "predict")] or [estimator]
    return any(has_fit_parameter(part, WEIGHTS) for part in parts)


def _last_step(estimator: Estimator) -> Estimator:
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _takes_groups(part: Estimator) -> bool:
    # A wrapped bootstrap takes groups whatever its cv is.
    return takes_groups(getattr(part, "cv", None)) or hasattr(part, "store_estimators")


def _keyword(estimator: Estimator, name: str) -> str | None:
    """By which the last step's ``fit`` takes weights or groups, when routing is off."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        inner = _keyword(last, name)
        return inner and f"{step}__{inner}"
    if isinstance(estimator, _SEARCHES):
        return name if name == GROUPS else _keyword(estimator.estimator, name)
    if isinstance(estimator, TransformedTargetRegressor):
        return name if estimator.regressor is None else _keyword(estimator.regressor, name)
    return name if hasattr(estimator, "fit") and has_fit_parameter(estimator, name) else None


def _request_weights(part: Estimator) -> None:
    """As with a keyword, the steps that predict get the weights, and transformers do not."""
    if has_fit_parameter(part, WEIGHTS) and hasattr(part, "set_fit_request"):
        part.set_fit_request(sample_weight=hasattr(part, "predict"))
    with suppress(AttributeError, TypeError):  # it has no score, or one that takes no weights
        part.set_score_request(sample_weight=True)
    scoring = getattr(part, "scoring", None)
    if scoring in (None, "warn") and isinstance(part, RFECV | LogisticRegressionCV):  # unset
        scoring = "accuracy" if is_classifier(part) else "r2"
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
