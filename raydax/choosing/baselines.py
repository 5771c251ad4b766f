"""The trials that a choice is weighed against: not adapting, and plain scikit-learn."""

from collections.abc import Sequence

from raydax.spec.space import Setting
from raydax.trials.records import Trial

NOT_ADAPTING = "not adapting"
_LINEAR: tuple[Setting, ...] = (
    {"classifier": "logistic", "C": 1.0},
    {"regressor": "ridge", "alpha": "tuned"},
)
_FOREST: tuple[Setting, ...] = ({"classifier": "forest"}, {"regressor": "forest"})
_PLAIN = {
    "linear": ("source", _LINEAR),
    "z-linear": ("domain", _LINEAR),
    "forest": ("source", _FOREST),
}
_EXTRAS = ("ratios", "snv", "derivative", "unit_rows", "mark_empty")


def _only_scales(setting: Setting) -> bool:
    return (
        setting.get("adapter", "none") == "none"
        and not setting.get("corrected")
        and setting.get("quantiles") != "domain"
        and setting.get("sources", "pool") == "pool"
        and not (setting.get("refine") or setting.get("fit_shares"))
    )


def is_unadapted(setting: Setting) -> bool:
    """Whether both domains are scaled alike, nothing aligns them, and nothing is refined."""
    return setting.get("scaling") in ("source", "none") and _only_scales(setting)


def is_adapted(setting: Setting) -> bool:
    """On a user's own data, where a setting that names no scaling takes the source's."""
    return not is_unadapted({"scaling": "source", **setting})


def _is_plain(setting: Setting) -> bool:
    untouched = setting.get("power", 1) == 1 and setting.get("quantiles", "none") == "none"
    return untouched and _only_scales(setting) and not any(map(setting.get, _EXTRAS))


def baselines_among(trials: Sequence[Trial]) -> dict[str, int]:
    """By name, the numbers of those that are among these complete trials.

    not adapting: the unadapted trial that cross-validates best.
    linear: logistic regression or a tuned ridge. z-linear: the same, with each domain standardised
    by itself. forest: a random forest.
    """
    found = {}
    if unadapted := [trial for trial in trials if is_unadapted(trial.setting)]:
        found[NOT_ADAPTING] = max(unadapted, key=lambda trial: trial.scores["source-cv"]).number
    for trial in (trial for trial in trials if _is_plain(trial.setting)):
        for name, (scaling, learners) in _PLAIN.items():
            wanted = ({"scaling": scaling, **learner}.items() for learner in learners)
            if any(items <= trial.setting.items() for items in wanted):
                found.setdefault(name, trial.number)
    return {name: found[name] for name in (NOT_ADAPTING, *_PLAIN) if name in found}
