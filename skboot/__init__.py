"""Error bars for scikit-learn models, by the bootstrap."""

from skboot._checks import BootstrapWarning
from skboot._estimator import BootstrapEstimator
from skboot._plot.curves import CalibrationBandDisplay, PrecisionRecallBandDisplay, RocBandDisplay
from skboot._plot.forest import ForestDisplay
from skboot._plot.instability import InstabilityDisplay
from skboot._plot.intervals import ConvergenceDisplay, DistributionDisplay
from skboot._predictions import bootstrap_predictions, compare_predictions
from skboot._results.comparison import Comparison, Ranking
from skboot._results.interval import Interval, Report
from skboot._sampling.splitters import (
    BlockBootstrapSplit,
    BootstrapSplit,
    GroupBootstrapSplit,
    StratifiedBootstrapSplit,
    StratifiedGroupBootstrapSplit,
)
from skboot._scorer import BootstrapScorer
from skboot._statistic import bootstrap_statistic
from skboot._validate import bootstrap_validate, compare_estimators

__version__ = "0.1.0"

__all__ = [
    "BlockBootstrapSplit",
    "BootstrapEstimator",
    "BootstrapScorer",
    "BootstrapSplit",
    "BootstrapWarning",
    "CalibrationBandDisplay",
    "Comparison",
    "ConvergenceDisplay",
    "DistributionDisplay",
    "ForestDisplay",
    "GroupBootstrapSplit",
    "InstabilityDisplay",
    "Interval",
    "PrecisionRecallBandDisplay",
    "Ranking",
    "Report",
    "RocBandDisplay",
    "StratifiedBootstrapSplit",
    "StratifiedGroupBootstrapSplit",
    "bootstrap_predictions",
    "bootstrap_statistic",
    "bootstrap_validate",
    "compare_estimators",
    "compare_predictions",
]
