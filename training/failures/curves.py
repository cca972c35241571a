"""Threshold and reliability curves."""

import numpy as np
import pandas as pd
from memedesk.core.domain.enums import Verdict
from memedesk.training.evaluation.metrics import CALIBRATION_BIN_COUNT, compute_wilson_interval

THRESHOLDS = np.arange(101) / 100


def _count_flagged_per_threshold(probabilities: pd.Series) -> np.ndarray:
    return len(probabilities) - np.sort(probabilities.to_numpy()).searchsorted(THRESHOLDS)


def build_threshold_table(memes: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Count the outcomes at each of `THRESHOLDS`. The ROC curve is `recall` against `false_alarm_rate`.

    `flagged`, the workload, counts all `memes`; the other columns count the labelled `verdicts`.
    """
    is_harmful = verdicts.label == Verdict.HARMFUL
    table = pd.DataFrame(
        {"threshold": THRESHOLDS, "flagged": _count_flagged_per_threshold(memes.probability)}
    )
    table["caught"] = _count_flagged_per_threshold(verdicts.probability[is_harmful])
    table["missed"] = is_harmful.sum() - table.caught
    table["false_alarms"] = _count_flagged_per_threshold(verdicts.probability[~is_harmful])
    return table.assign(
        recall=table.caught / is_harmful.sum(),
        precision=table.caught / (table.caught + table.false_alarms),
        false_alarm_rate=table.false_alarms / (~is_harmful).sum(),
    )


def build_reliability_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return each probability bin's mean `probability` and observed harmful `share`, with its interval."""
    bins = (verdicts.probability * CALIBRATION_BIN_COUNT).clip(upper=CALIBRATION_BIN_COUNT - 1).astype(int)
    table = (
        verdicts.assign(harmful=verdicts.label == Verdict.HARMFUL)
        .groupby(bins.rename("bin"))
        .agg(memes=("harmful", "size"), probability=("probability", "mean"), harmful=("harmful", "sum"))
    )
    low, high = compute_wilson_interval(table.harmful, table.memes)
    return table.assign(share=table.harmful / table.memes, low=low, high=high).reset_index(drop=True)
