"""The few pictures that need the data: which they are, and keeping them for later reports."""

from raydax.choosing.baselines import is_unadapted
from raydax.choosing.outcome import Outcome
from raydax.spec.space import Setting
from raydax.store.folder import Folder, Search
from raydax.store.view_files import read_view, write_view
from raydax.trials.task import Task
from raydax.trials.views import View, view_of

SELECTOR_PAIRS = 2


def is_adapted(setting: Setting) -> bool:
    """On a user's own data, a setting that names no scaling takes the source's."""
    return not is_unadapted({"scaling": "source", **setting})


def selector_studies(search: Search) -> list[Outcome]:
    """The first few studies whose top trial keeps and drops source rows by SISS."""
    return [
        outcome
        for outcome in search.outcomes
        if outcome.members and outcome.members[0].setting.get("adapter") == "siss"
    ][:SELECTOR_PAIRS]


def _pair_number(search: Search, outcome: Outcome) -> int:
    return search.manifest.pairs.index((outcome.pair.source, outcome.pair.target))


def stored_view(folder: Folder, search: Search, outcome: Outcome) -> View | None:
    """The view of one of a study's members; None if later trials have overtaken it."""
    view = read_view(folder, outcome.method, _pair_number(search, outcome))
    return view if view and view.setting in [t.setting for t in outcome.members] else None


def save_views(folder: Folder, search: Search, tasks: dict[tuple[str, str], Task]) -> None:
    """Compute the views that the folder lacks, each of its study's first member that adapts."""
    for outcome in filter(None, [search.delivered, *selector_studies(search)]):
        settings = [trial.setting for trial in outcome.members]
        setting, view = max(settings, key=is_adapted), stored_view(folder, search, outcome)
        task = tasks.get((outcome.pair.source, outcome.pair.target))
        if task and not (view and view.setting == setting):
            write_view(
                folder,
                outcome.method,
                _pair_number(search, outcome),
                view_of(task.under(setting), setting),
            )
