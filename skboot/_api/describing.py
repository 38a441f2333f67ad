"""What a result says of itself: a description, notes, and its design for a methods section."""

from collections.abc import Sequence

import numpy as np

from skboot._api.record import Record
from skboot._data.predictions import Fits, Role
from skboot._data.responses import PREDICT
from skboot._data.target import Task
from skboot._metrics.metric import Metric
from skboot._results.assemble import Account
from skboot._results.table import listed
from skboot._sampling.design import Kind
from skboot._sampling.reading import Resamples, is_splitter
from skboot._sampling.schemes import Blocks, Units
from skboot._sampling.splitters import (
    BaseBootstrapSplit,
    BlockBootstrapSplit,
    StratifiedBootstrapSplit,
)
from skboot._typing import CV, Label

NAMED = 5  # metrics in a note
OF_SPLITS = {
    Kind.OUT_OF_BAG: "Range of out-of-bag scores of models trained on a resample of the rows.",
    Kind.UNKNOWN: "Range of the scores of single splits, each model trained on its split.",
    Kind.FIXED_TEST: "Range of scores on one fixed test set as the training rows are resampled; "
    "the test set's own sampling error is not included.",
    Kind.FOLDS: "Expected score of a model trained on as many rows as one split has.",
}
_CORRECTIONS = {
    ".632": "Efron's .632 estimator, which weighs the training score against the out-of-bag score",
    ".632+": "the .632+ estimator of Efron and Tibshirani, which weighs the training score "
    "against the out-of-bag score by the rate of overfitting",
    "optimism": "the training score less its bootstrap estimate of optimism",
}
_MEAN_AND_RANGE = (
    "The estimate is the mean of the splits' scores, and the interval is a range of those scores, "
    "not a confidence interval for their mean."
)
_MEAN_OF_FOLDS = (
    "The estimate is the mean of the splits' scores, with a variance corrected for the overlap of "
    "their training sets."
)
_FROZEN = "The frozen model was not refitted: all the rows that it predicted were test rows to it."


def _how_drawn(cv: CV, weighted: bool = False) -> str:
    """What sets these splits apart from a plain bootstrap, as a clause in brackets."""
    facts = []
    if isinstance(cv, StratifiedBootstrapSplit):
        facts.append("stratified by y" + (", with the classes balanced" if cv.balance else ""))
    if isinstance(cv, BlockBootstrapSplit):
        size = "a length chosen from the data" if cv.block_size == "auto" else cv.block_size
        facts.append(f"in {cv.kind} blocks of {size}")
        if cv.gap:
            facts.append(f"with a gap of {cv.gap} before the test rows")
    if isinstance(cv, BaseBootstrapSplit):
        if share := getattr(cv, "train_size", None):
            facts.append(f"with train_size={share}")
        if cv.unique is True:
            facts.append("without their copies")
    elif is_splitter(cv):
        repeats = getattr(cv, "n_repeats", None)
        facts.append(f"by {type(cv).__name__}" + (f", in {repeats} repeats" if repeats else ""))
    if weighted:
        facts.append("with their sample weights")
    return f" ({'; '.join(facts)})" if facts else ""


def training_units(resamples: Resamples, cv: CV, weighted: bool) -> str:
    units = f"{len(resamples.pool):,} rows"
    if (groups := resamples.units.groups) is not None:
        units = f"{np.count_nonzero(np.bincount(groups[resamples.pool])):,} groups with {units}"
    return units + _how_drawn(cv, weighted)


def of_aggregate(kind: Kind, count: int, cv: CV, pos_label: Label) -> Account:
    """For scores that a scikit-learn loop made."""
    splits = {
        Kind.OUT_OF_BAG: "bootstrap resamples, and scored on the rows left out of each",
        Kind.FIXED_TEST: "training sets, and scored on one fixed test set",
        Kind.FOLDS: "cross-validation splits, and scored on the test rows of each",
        Kind.UNKNOWN: "splits, which were taken to be bootstrap resamples",
    }[kind]
    grouped = getattr(cv, "_takes_groups", False)
    sentences = [
        f"Models were fitted on {count:,} {splits}{_how_drawn(cv)}.",
        "Groups were resampled whole." if grouped else "",
        _MEAN_OF_FOLDS if kind == Kind.FOLDS else _MEAN_AND_RANGE,
        "" if pos_label is None else f"The positive class was {pos_label!r}.",
    ]
    return Account(OF_SPLITS[kind], (), _joined(sentences))


def of_statistic(scheme: Units, count: int, simulated: bool) -> Account:
    source = "simulated data sets" if simulated else f"resamples of {scheme.description}"
    how = "a parametric bootstrap" if simulated else "the bootstrap"
    design = f"The statistic's uncertainty was estimated by {how}, with {count:,} {source}."
    return Account(
        f"The statistic's value in the population ({count:,} {source}).",
        (),
        _joined([design, _of_scheme(scheme)]),
    )


def of_sites(record: Record, count: int) -> tuple[Account, Account]:
    """For the mean over the sites that were left out, and for a new site."""
    notes = tuple(filter(None, [record.observed.target.note]))
    trained = f"a model trained on the other sites ({count} sites)"
    design = _joined(
        [
            f"Each of {count} sites ({record.design.n_rows:,} rows in all) was left out in turn, "
            "and predicted by a model fitted on the others. The sites' scores were combined in a "
            "random-effects model, with the Paule-Mandel estimate of the variance between them.",
            *_of_rows(record),
        ]
    )
    return (
        Account(f"Mean score over sites like these, of {trained}.", notes, design),
        Account(f"Range of the true score at a new site, of {trained}.", notes, design),
    )


def of_subgroups(overall: str, count: int) -> str:
    """The design of a difference between subgroups, from that of all the rows."""
    return f"{overall} Each of {count} subgroups was scored on its own rows, with no further fits."


def of_model(
    record: Record, fits: Fits, metrics: Sequence[Metric], scheme: Units | None
) -> Account:
    """``scheme`` is how test rows were resampled, if they were."""
    design = record.design
    if scheme is None and (design.kind == Kind.FOLDS or design.method == "percentile"):
        description, sentences = _of_split_scores(record, fits)
    elif scheme is None:
        description, sentences = _of_out_of_bag(record, fits)
    elif design.kind == Kind.TEST_SET:
        description, sentences = _of_test_set(record, fits, scheme)
    elif design.kind == Kind.FIXED_TEST:
        description, sentences = _of_fixed_test_set(record, fits, scheme)
    else:
        description, sentences = _of_pooled(record, fits, scheme)
    if fits.frozen and design.kind != Kind.TEST_SET:
        description = "Score of the frozen model, which was not trained here, on the same splits."
        sentences.append(_FROZEN)
    if scheme is not None:
        sentences.append(_of_scheme(scheme))
    if design.block_size == "auto" and scheme is not None:
        sentences.append("The block length was chosen from the data.")
    caveats = _caveats(record, fits, metrics)
    notes = [record.observed.target.note, *_responses_used(record, fits, metrics)]
    if record.positions is not None:
        notes.append(f"Scored on a subset of {design.units.description}.")
    if fits.distinct and design.cross_validated:
        sentences.append("Resamples were fitted on their distinct rows, without copies.")
    return Account(
        description,
        tuple(filter(None, [*notes, *caveats])),
        _joined([*sentences, *_of_rows(record), *caveats]),
    )


def shared_design(accounts: Sequence[Account], record: Record) -> str:
    """The design of a difference: that of the refitted models, if only some were."""
    frozen = [name for name, fits in record.models.items() if fits.frozen]
    pairs = zip(accounts, record.models.values(), strict=True)
    refitted = [account.design for account, fits in pairs if not fits.frozen]
    sentences = [refitted[0] if refitted else accounts[0].design]
    if frozen and refitted:
        sentences.append(f"Frozen models ({listed(frozen)}) were not refitted, but only scored.")
    if record.design.block_size == "auto":
        sentences.append("Each model had its own block length, and differences took the longest.")
    return _joined(sentences)


def _joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))


def _of_scheme(scheme: Units) -> str:
    if isinstance(scheme, Blocks):
        return f"The blocks were those of the {scheme.kind} block bootstrap."
    return ""


def _trained_on(record: Record) -> str:
    """The units that training sets were drawn from, which a subset or a test set does not hold."""
    return record.design.drawn_from or f"{record.design.n_train:,} rows"


def _fitted(record: Record, fits: Fits, splits: str) -> str:
    verb = "run" if fits.frozen else "fitted"
    count = len(fits.of(Role.RESAMPLE))
    return f"The model was {verb} on {count:,} {splits} of {_trained_on(record)}"


def _resampled(record: Record, scheme: Units) -> str:
    return f"{record.design.n_resamples:,} resamples of {scheme.description}"


def _of_test_set(record: Record, fits: Fits, scheme: Units) -> tuple[str, list[str]]:
    resampled, runs = _resampled(record, scheme), 1
    scored = f"Predictions were scored on a test set of {record.design.n_rows:,} rows"
    if record.observed.target.task == Task.SCORES:
        scored = f"The scores of {record.design.n_rows:,} examples were averaged"
        runs = fits.predictions[0].responses[PREDICT].shape[1]
    sentences = [f"{scored}, with no refits. The bootstrap drew {resampled}."]
    if runs > 1:
        sentences.append(f"The variance between {runs} training runs was added.")
    else:
        sentences.append("The intervals do not include the variance of training.")
    return (
        f"Performance of the trained model on new data like this test set ({resampled}).",
        sentences,
    )


def _of_pooled(record: Record, fits: Fits, scheme: Units) -> tuple[str, list[str]]:
    rolling, resampled = record.design.kind == Kind.ROLLING, _resampled(record, scheme)
    what = "forecasts" if rolling else "predictions"
    splits = "rolling-origin splits" if rolling else "cross-validation splits"
    return f"Score of the pooled {what} of {record.n_fits:,} fits ({resampled}).", [
        f"{_fitted(record, fits, splits)}.",
        f"The first held-out prediction of each row was pooled, and the bootstrap drew {resampled} "
        "from those, with no further fits.",
    ]


def _of_split_scores(record: Record, fits: Fits) -> tuple[str, list[str]]:
    kind = record.design.kind
    if kind == Kind.FOLDS:
        fitted = _fitted(record, fits, "cross-validation splits")
        return OF_SPLITS[kind], [f"{fitted}, and scored on the test rows of each.", _MEAN_OF_FOLDS]
    tested = "the rows left out of each"
    if kind == Kind.FIXED_TEST:
        size = len(fits.predictions[0].rows)
        tested = f"one fixed test set of {size:,} rows, whose own sampling error is not included"
    fitted = _fitted(record, fits, "bootstrap resamples")
    return OF_SPLITS[kind], [f"{fitted}, and scored on {tested}.", _MEAN_AND_RANGE]


def _of_fixed_test_set(record: Record, fits: Fits, scheme: Units) -> tuple[str, list[str]]:
    description = (
        "Score on new data like the test set, allowing for the sampling of both the training "
        f"and the test rows ({record.n_fits:,} fits)."
    )
    model = (
        "model" if fits.frozen else f"model fitted on all {record.design.n_train:,} training rows"
    )
    return description, [
        f"The estimate is the score of the {model} on a test set of {scheme.n_rows:,} rows.",
        f"The test variance came from {_resampled(record, scheme)}.",
        f"{_fitted(record, fits, 'resamples')}, and the spread of its test scores gave the "
        "training variance.",
    ]


def _of_out_of_bag(record: Record, fits: Fits) -> tuple[str, list[str]]:
    design, folds = record.design, fits.of(Role.FOLD)
    trained = design.units.description if record.positions is None else f"{design.n_train:,} rows"
    description = (
        f"Score on new data of the model trained on all {trained} ({record.n_fits:,} fits)."
    )
    count = len(fits.of(Role.RESAMPLE))
    resamples = f"{count:,} bootstrap resamples of {_trained_on(record)}"
    total = "" if fits.frozen else f"That took {record.n_fits:,} fits."
    if not folds:
        estimate = _CORRECTIONS.get(design.method, "the mean out-of-bag score")
        return description, [
            f"Performance was estimated from {resamples} by {estimate}.",
            "The standard error came from the out-of-bag results of the resamples.",
            total,
        ]
    repeats = len({fold.repeat for fold in folds})
    stratified = "" if record.observed.target.classes is None else "stratified "
    n_folds = len(folds) // repeats
    return description, [
        f"Performance was estimated by {repeats} repeats of {stratified}{n_folds}-fold "
        "cross-validation, scored on the pooled predictions of each repeat, with a correction for "
        "any difference in scale between the folds' predictions.",
        "The standard error came from the influence values of those predictions and of the "
        f"out-of-bag predictions of {resamples}.",
        total,
    ]


def _of_rows(record: Record) -> list[str]:
    design, observed, sentences = record.design, record.observed, []
    if design.groups is not None and design.kind != Kind.FOLDS:
        sentences.append("The rows of a group were kept together.")
    if record.positions is not None:
        sentences.append(f"Only a subset of {design.n_rows:,} rows was scored.")
    if observed.weights is not None:
        sentences.append("Scores were weighted by the sample weights.")
    if observed.target.task == Task.BINARY and observed.target.positive_known:
        sentences.append(f"The positive class was {observed.target.labels.tolist()[1]!r}.")
    return sentences


def _caveats(record: Record, fits: Fits, metrics: Sequence[Metric]) -> list[str]:
    design, notes = record.design, []
    pools = design.cross_validated or design.kind == Kind.ROLLING
    if pools and (names := {m.stored[0]: 0 for m in metrics if m.stored}):
        notes.append(
            f"For {', '.join(map(repr, names))}, predictions cannot be pooled over folds, so the "
            "estimate is a mean of the fits' scores."
        )
    if fits.distinct and not pools and design.kind != Kind.FOLDS:
        notes.append(
            "Fitted on distinct rows, so that no copies leak into an estimator's own splits."
        )
    return notes


def _responses_used(record: Record, fits: Fits, metrics: Sequence[Metric]) -> list[str]:
    """For the metrics that could have taken another: callables, and those with a threshold."""
    target, names = record.observed.target, dict[str, list[str]]()
    for metric in metrics:
        if (
            len(fits.methods) > 1
            and metric.kernel
            and (metric.adapter or "threshold" in metric.options)
        ):
            response = metric.response[0]
            if record.design.kind == Kind.TEST_SET:
                response = "y_pred" if response == PREDICT else "y_score"
            elif target.task == Task.BINARY and response != PREDICT and not target.positive_known:
                response += f" of {target.labels[1].item()!r}"
            names.setdefault(response, []).append(repr(metric.name))
    return [
        f"From {response}: {', '.join(own[:NAMED])}{' and more' if len(own) > NAMED else ''}."
        for response, own in names.items()
    ]
