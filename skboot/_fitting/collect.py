"""Code the answers of fits as they arrive, and account for those that failed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from skboot._data.predictions import Fits, Predictions, Role
from skboot._data.responses import PREDICT, Response
from skboot._data.target import Target
from skboot._fitting.frozen import is_frozen
from skboot._fitting.job import FitOutput, Job
from skboot._fitting.loop import Fit
from skboot._sampling.design import Kind
from skboot._typing import Array, Estimator


def check_methods(
    name: str, wanted: Sequence[str], available: Iterable[str], owner: Estimator
) -> None:
    if not set(wanted) & set(available):
        raise ValueError(
            f"scoring={name!r} needs {' or '.join(wanted)}, which {type(owner).__name__} lacks. "
            "Choose another metric."
        )


class Collector:
    """``needs`` gives, for each metric that was asked for, the methods of which it takes one."""

    def __init__(self, job: Job, target: Target, needs: Mapping[str, Sequence[str]]) -> None:
        self.job, self.target, self.needs = job, target, needs
        self.snapshots: dict[int, Any] = {}
        self._predictions: list[list[Predictions]] = [[] for _ in job.models]
        self._has_copies = False
        self._errors: list[dict[tuple[Role, str], Exception]] = [{} for _ in job.models]
        for model in job.models:
            # A pipeline or a stack may show a method only once it is fitted; a class cannot.
            for name, wanted in needs.items():
                possible = set(dir(type(model.estimator))) | set(dir(model.estimator))
                if not hasattr(model.estimator, "__getattr__"):
                    check_methods(name, wanted, possible, model.estimator)

    def add(self, fit: Fit, output: FitOutput) -> None:
        index, split = fit
        model, errors = self.job.models[index], output.errors
        if "fit" not in errors and not self._predictions[index]:
            offered = [*(each.method for each in output.tested), *errors]
            for name, wanted in self.needs.items():
                check_methods(name, wanted, offered, model.estimator)
        responses = self._coded(output.tested, errors)
        failure = next((repr(e)[:300] for k, e in errors.items() if k not in output.scores), "")
        kept = self._predictions[index]
        kept.append(
            Predictions(
                split.role,
                split.index,
                split.test.astype(np.int32),
                responses,
                split.repeat,
                output.n_train,
                output.scores,
                failure,
            )
        )
        if split.role == Role.RESAMPLE and len(split.train) > output.n_train:
            self._has_copies = True
        if self.job.design.method == "optimism" and split.role == Role.RESAMPLE:
            rows = self.job.training_rows(model, split).astype(np.int32)
            kept.append(Predictions(Role.IN_BAG, split.index, rows, self._coded(output.in_bag, {})))
        if output.snapshot is not None:
            self.snapshots[split.index] = output.snapshot
        for cause, error in errors.items():
            self._errors[index].setdefault((split.role, cause), error)

    def _coded(self, responses: list[Response], errors: dict[str, Exception]) -> dict[str, Array]:
        coded = {}
        for response in responses:
            try:
                if response.method == PREDICT:
                    self.target = self.target.admit(response.values)
                coded[response.method] = response.coded(self.target)
            except (ValueError, TypeError) as error:  # such as one score for each pair of classes
                errors[response.method] = error
        return coded

    def fits(self) -> list[Fits]:
        """Raises the estimator's own error if it leaves a metric with nothing to score."""
        each, subsampled = [], self.job.design.kind == Kind.FIXED_TEST and not self._has_copies
        for model, found, errors in zip(
            self.job.models, self._predictions, self._errors, strict=True
        ):
            found.sort(key=lambda p: (list(Role).index(p.role), p.repeat, p.index))
            fits = Fits(
                tuple(found), subsampled or self.job.drops_copies(model), is_frozen(model.estimator)
            )
            each.append(fits)
            for role in Role.RESAMPLE, Role.FINAL:
                fitted = [p for p in fits.of(role) if p.responses or p.scores or not p.error]
                worked = {"fit"} if fitted else set()
                for p in fitted:
                    worked |= {*p.responses, *(name for name, own in p.scores.items() if own)}
                causes = [*self.needs.values(), *([name] for name in self.job.scorers), ["fit"]]
                for wanted in causes:
                    if not worked & set(wanted):
                        for cause in *wanted, "fit":
                            if (role, cause) in errors:
                                raise errors[role, cause]
        return each
