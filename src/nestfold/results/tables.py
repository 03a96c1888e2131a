"""The tables that every result has. An analysis declares its own in its folder."""

from nestfold.results.schema import Schema

METRICS = Schema(
    "metrics", "metric label estimate aggregate pooled mean_of_folds baseline direction units"
)
FOLDS = Schema(
    "folds",
    "repeat fold selected inner_score outer_score gap n_inner_train n_inner_test n_train n_test "
    "family inner_sd n_eligible n_tied gap_unavailable outer_ baseline",
    prefix="outer_",
)
INNER_SCORES = Schema("inner_scores", "repeat fold candidate score eligible selected")
INNER_FOLD_SCORES = Schema("inner_fold_scores", "repeat fold inner_fold candidate score")
FINAL_SELECTION = Schema("final_selection", "candidate score eligible selected")
CANDIDATES = Schema("candidates", "candidate family wins params param_", prefix="param_")
PREDICTIONS = Schema(
    "predictions",
    "row repeat fold y_true event y_pred proba_ score row_score",
    optional="event score row_score",
    prefix="proba_",
)
GROUP_PREDICTIONS = Schema(
    "group_predictions",
    "repeat fold group n_rows y_true event y_pred proba_ score weight",
    optional="event score weight",
    prefix="proba_",
)
EVENT_PROBA = "proba_event"  # in the predictions of a survival model with a horizon
ROWS = Schema("rows", "row y event group time weight id", optional="event group time weight id")
SHORTCUT_USE = Schema("shortcuts", "shortcut guarantee declined fits")
NOTES = Schema("notes", "code level message count")
