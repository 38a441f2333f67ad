"""Error bars for scikit-learn models, by the bootstrap."""

from skboot._api.estimator import BootstrapEstimator
from skboot._api.evaluation import Evaluation
from skboot._api.make_metric import make_metric
from skboot._api.predictions import bootstrap_predictions, compare_predictions
from skboot._api.scorer import BootstrapScorer
from skboot._api.statistic import bootstrap_statistic
from skboot._api.validate import bootstrap_validate, compare_estimators
from skboot._checks import BootstrapWarning
from skboot._metrics.metric import Metric
from skboot._plot.confusion import ConfusionIntervalDisplay
from skboot._plot.curves import (
    CalibrationBandDisplay,
    DecisionCurveDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)
from skboot._plot.forest import ForestDisplay
from skboot._plot.instability import InstabilityDisplay
from skboot._plot.intervals import ConvergenceDisplay, DistributionDisplay
from skboot._results.comparison import Comparison
from skboot._results.curve import Curve
from skboot._results.interval import Interval
from skboot._results.ranking import Ranking
from skboot._results.report import Report
from skboot._results.subgroups import Subgroups
from skboot._sampling.splitters import (
    BlockBootstrapSplit,
    BootstrapSplit,
    GroupBootstrapSplit,
    StratifiedBootstrapSplit,
    StratifiedGroupBootstrapSplit,
)

__version__ = "0.2.0"

__all__ = [
    "BlockBootstrapSplit",
    "BootstrapEstimator",
    "BootstrapScorer",
    "BootstrapSplit",
    "BootstrapWarning",
    "CalibrationBandDisplay",
    "Comparison",
    "ConfusionIntervalDisplay",
    "ConvergenceDisplay",
    "Curve",
    "DecisionCurveDisplay",
    "DistributionDisplay",
    "Evaluation",
    "ForestDisplay",
    "GroupBootstrapSplit",
    "InstabilityDisplay",
    "Interval",
    "Metric",
    "PrecisionRecallBandDisplay",
    "Ranking",
    "Report",
    "RocBandDisplay",
    "StratifiedBootstrapSplit",
    "StratifiedGroupBootstrapSplit",
    "Subgroups",
    "bootstrap_predictions",
    "bootstrap_statistic",
    "bootstrap_validate",
    "compare_estimators",
    "compare_predictions",
    "make_metric",
]
