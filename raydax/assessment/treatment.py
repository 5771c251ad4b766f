"""What a model does to the target's rows, in plain words."""

from collections.abc import Callable, Sequence

from raydax.spec.space import Setting

_STEPS: dict[str, Callable[[Setting], object]] = {
    "corrects the target by the standards": lambda setting: setting.get("corrected"),
    "standardises the target's columns by their own means and spreads": (
        lambda setting: setting.get("scaling") == "domain"
    ),
    "centres the target's columns on the source's": (
        lambda setting: setting.get("scaling") == "centre"
    ),
    "moves the target onto the source rows nearest to it, where that fits clearly better": (
        lambda setting: setting.get("scaling") == "nearest"
    ),
    "aligns the two domains": lambda setting: setting.get("adapter", "none") != "none",
    "learns from its own guesses for the target": lambda setting: setting.get("refine"),
    "allows for other shares of the classes": lambda setting: setting.get("fit_shares"),
}
# A step is named if this share of the members take it.
_NAMED = 1 / 3


def treatment(
    settings: Sequence[Setting], adapted: bool, moved: bool, taught: bool, changed: str | None
) -> str:
    """moved: whether the outputs' level was. changed: `in_extent`, if there is a comparison."""
    if not adapted:
        return "The model does not adapt: it treats the target's rows as it does the source's."
    steps = [
        words
        for words, takes in _STEPS.items()
        if sum(bool(takes(setting)) for setting in settings) >= _NAMED * len(settings)
    ]
    steps += ["keeps as much of the target's higher or lower level as seems real"] * moved
    steps += ["is corrected by your labels"] * taught
    *first, last = steps or ["adapts to the target in some of its members"]
    said = f"The model {', '.join(first)}{', and ' * bool(first)}{last}."
    return f"{said} {changed or 'Nothing unadapted was tried to compare it with.'}"


def in_extent(changed: float, regression: bool) -> str:
    if regression:
        return f"Its predictions differ from those of not adapting by {changed:.3g} on average."
    if changed < 0.005:
        return "That changes hardly any prediction: not adapting gives the same."
    return f"Its predictions differ from those of not adapting on {changed:.0%} of the rows."
