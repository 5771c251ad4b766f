"""What MLflow should show for a search: its runs. Nothing here calls MLflow."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from raydax import __version__
from raydax.assessment.verdict import VERDICTS
from raydax.choosing.outcome import Outcome
from raydax.report.excerpts import further_sentences
from raydax.report.settings import as_used
from raydax.report.tables import (
    BASELINES,
    STUDY_COLUMNS,
    grades_by_selection,
    headline_selection,
    method_summary,
    pair_gains,
    results_table,
    trials_table,
)
from raydax.spec.objectives import ORACLE, running_score, score_name
from raydax.store.folder import Search
from raydax.store.manifest import Manifest
from raydax.trials.records import Trial

REPORT_KEY = "report"
TRIALS_FILE = "trials.json"
NOTE_TAG = "mlflow.note.content"
# MLflow keeps no pinned run in a saved view, so the view sorts by this tag.
ORDER_TAG = "raydax.order"
# The same for several targets that were searched from the same sources, in the same way.
SIBLINGS_TAG = "sources"
RUNNING, FINISHED, FAILED = "RUNNING", "FINISHED", "FAILED"
# The shortest limit of a store on a tag's value.
LONGEST_NOTE = 5000


@dataclass
class RunPlan:
    """key: names the run within its search. parent: the key of the run above it.

    figures: metrics with one value. steps: metrics as (step, value) points that only grow.
    live: figures that still move, each as its latest point. files: artifacts by path.
    note: the description that MLflow shows.
    """

    key: str
    name: str
    tags: dict[str, str]
    parent: str | None = None
    status: str = RUNNING
    params: dict[str, str] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    steps: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    live: dict[str, tuple[int, float]] = field(default_factory=dict)
    files: dict[str, bytes | Path] = field(default_factory=dict)
    note: str | None = None


def digest(content: Any) -> str:
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:12]


def as_key(text: str) -> str:
    """Text as a key, or inside a filter. A digest keeps apart the names that had to change."""
    plain = re.sub(r"[^\w.\- ]|^\.", "_", text)[:200]
    return text if text and plain == text else f"{plain}_{digest(text)[:6]}"


def fingerprint(manifest: Manifest) -> str:
    return digest({name: domain.features for name, domain in manifest.domains.items()})


class Layout:
    """final: no more trials will come. Until then, a run gets only what will not change."""

    def __init__(self, search: Search, final: bool) -> None:
        self._search, self._manifest, self._final = search, search.manifest, final
        self._metric = search.metric.name
        self._results = results_table(search)
        graded = self._results["mean"].notna().any()
        self._summary = method_summary(self._results, search.metric) if graded else pd.DataFrame()
        self._ranking = list(dict.fromkeys([*self._summary.index, *self._manifest.methods]))
        identity = self._manifest.identity
        self._tags = {
            "search": as_key(self._manifest.id),
            "data": self._manifest.title,
            "fingerprint": fingerprint(self._manifest),
            "protocol": identity.protocol,
            "seed": str(identity.seed),
            "version": __version__,
        } | ({ORACLE: "true"} if self._manifest.oracle else {})
        if self._manifest.target:
            shared = self._manifest.without_target().model_dump(include={"identity", "domains"})
            siblings = digest([shared, self._manifest.oracle])
            self._tags |= {"target": self._manifest.target, SIBLINGS_TAG: siblings}

    def runs(self, with_trials: bool) -> Iterator[RunPlan]:
        """All but the report's run, parents before their children."""
        yield from self._method_runs()
        if self._search.outcomes:
            yield from self._pair_runs()
        for outcome in self._search.outcomes if with_trials else ():
            yield from self._trial_runs(outcome)

    def report_run(
        self, files: Mapping[str, Path | bytes], summary: Mapping[str, Any] | None = None
    ) -> RunPlan:
        """The one run that holds the search's files, and the verdict of its `summary`."""
        tags = self._tags | {"level": "report", ORDER_TAG: "0"}
        plan = RunPlan(REPORT_KEY, self._named("report"), tags, files=dict(files))
        plan.params = {name: str(v) for name, v in self._manifest.identity if v is not None}
        if files:
            plan.note = _note("The report is under **Artifacts**, as `report.html`.", summary)
        if summary:
            tags["verdict"] = summary["verdict"]
            if self._manifest.target:
                tags[ORDER_TAG] = f"0.{VERDICTS.index(summary['verdict'])}"
            ends = {"estimate": "value", "estimate_low": "low", "estimate_high": "high"}
            figures = ((key, summary["estimate"][end]) for key, end in ends.items())
            plan.figures = {key: value for key, value in figures if value is not None}
            tags["estimate_basis"] = summary["estimate"]["basis"]
            if rival := summary.get("incumbent"):
                tags["incumbent"] = rival["decision"]
                gains = ((f"incumbent_gain_{e}", v) for e, v in (rival["gain"] or {}).items())
                plan.figures |= {key: value for key, value in gains if value is not None}
        if files and self._search.taught:
            plan.figures["taught_labels"] = self._search.taught.count
        return plan

    def view(self, plans: Sequence[RunPlan]) -> dict[str, Any]:
        """The state of a saved view of the search. Several targets share one, with a line each."""
        query = f"tags.search='{self._tags['search']}'"
        if self._manifest.target:
            query = f"tags.{SIBLINGS_TAG}='{self._tags[SIBLINGS_TAG]}' and tags.level='report'"
        columns = self._columns(plans)
        return {
            "searchFilter": query,
            "selectedColumns": columns,
            "columnOrder": columns,
            "orderByKey": f"tags.`{ORDER_TAG}`",
            "orderByAsc": True,
        }

    def _columns(self, plans: Sequence[RunPlan]) -> list[str]:
        """Few fit a screen, so each level's main figure comes early."""
        held = {key for plan in plans for key in plan.figures}
        gains = [key for name in BASELINES if (key := f"gain_over_{name}") in held]
        grade = self._selection_key(headline_selection(self._results))
        wanted = [f"mean_{grade}", grade, *gains, *(f"pair_{key}" for key in gains[:1])]
        if grade not in held:
            scores = dict.fromkeys(map(self._score_key, self._manifest.methods))
            wanted = [key for score in scores for key in (f"mean_{score}", score)]
        wanted[2:2] = ["estimate_low", "estimate_high", "taught_labels"]
        columns = [f"metrics.`{key}`" for key in ("estimate", *wanted) if key in held]
        if any("verdict" in plan.tags for plan in plans):
            return ["tags.`verdict`", *columns, "attributes.`Models`"]
        return columns

    def model(self, summary: Mapping[str, Any] | None) -> tuple[str, dict[str, str]]:
        """The logged model's name, in which MLflow refuses several signs, and its tags."""
        delivered = self._search.delivered
        title = self._manifest.title
        method = delivered.method if delivered else next(iter(self._manifest.methods))
        opening = (
            f"The model that raydax chose for {_text(title)}, by the method {_text(method)}. It "
            "takes rows with the target's raw columns, and returns the columns of "
            "`predictions.csv`."
        )
        tags = self._tags | {NOTE_TAG: _note(opening, summary)}
        tags |= {"verdict": summary["verdict"]} if summary else {}
        return re.sub(r"\W+", "-", f"{title[:100]} {method[:40]}").strip("-") or "model", tags

    def _method_runs(self) -> Iterator[RunPlan]:
        summary = self._summary
        results = self._results.to_csv(index=False, lineterminator="\n").encode()
        identity = self._manifest.identity
        for name, method in self._manifest.methods.items():
            outcomes = [outcome for outcome in self._search.outcomes if outcome.method == name]
            trials = [trial for outcome in outcomes for trial in outcome.trials.values()]
            tags = self._tags | {"level": "method", "method": name, "objective": method.objective}
            tags[ORDER_TAG] = f"1.{self._ranking.index(name):03}"
            plan = RunPlan(digest([name]), self._named(name), tags)
            plan.params = {
                key: str(getattr(identity, key)) for key in ("splits", "folds", "scope", "scaling")
            }
            row = summary.loc[name].dropna().to_dict() if name in summary.index else {}
            figures = {self._summary_key(key): float(value) for key, value in row.items()}
            if trials:
                plan.files["results.csv"] = results
            if self._final:
                plan.figures = figures | {
                    "pairs": len(outcomes),
                    "trials": len(trials),
                    "failed_trials": sum(trial.failed for trial in trials),
                    "trial_seconds": round(sum(trial.seconds for trial in trials), 3),
                }
                scores = [o.objective_values[o.members[0].number] for o in outcomes if o.members]
                if scores:
                    plan.figures[f"mean_{self._score_key(name)}"] = sum(scores) / len(scores)
                plan.status = FINISHED if len(scores) == len(outcomes) else FAILED
            elif trials:
                plan.live["running_trials"] = len(trials), len(trials)
                if (key := self._summary_key(headline_selection(self._results))) in figures:
                    plan.live[f"running_{key}"] = len(trials), figures[key]
            yield plan

    def _pair_runs(self) -> Iterator[RunPlan]:
        tables = trials_table(self._search).groupby(STUDY_COLUMNS, sort=False)
        gains = pair_gains(self._results, self._search.metric) if self._final else {}
        for outcome in self._search.outcomes:
            method, pair = outcome.method, outcome.pair.names
            plan = self._below(outcome, "pair")
            place = self._manifest.pairs.index(pair)
            plan.tags[ORDER_TAG] = f"2.{self._ranking.index(method):03}.{place:04}"
            # Batches end in any order, and steps are only appended.
            unbroken = takewhile(outcome.trials.__contains__, count())
            numbers = list(outcome.trials if self._final else unbroken)
            for key, values in self._trial_metrics(outcome).items():
                points = [(number, values[number]) for number in numbers if number in values]
                if points and self._is_known(key, outcome):
                    plan.steps[key] = points
            if not self._settled(outcome):
                count_now = len(outcome.trials)
                plan.live["running_trials"] = count_now, count_now
                if scores := self._running_scores(outcome):
                    plan.live["running_best_score"] = count_now, max(scores.values())
            if self._settled(outcome):
                plan.status = FINISHED if outcome.members else FAILED
                for best in outcome.members[:1]:
                    plan.params = _params(best)
                    plan.figures[self._score_key(method)] = outcome.objective_values[best.number]
                    plan.figures["best_trial"] = best.number
                for name, grades in grades_by_selection(self._search, outcome).items():
                    if grades is not None:
                        plan.figures[self._selection_key(name)] = float(grades.mean())
                table = tables.get_group((method, *pair)).dropna(axis="columns", how="all")
                text = table.to_json(orient="split", index=False, double_precision=15)
                plan.files[TRIALS_FILE] = text.encode()
                tables_tag = json.dumps([{"path": TRIALS_FILE, "type": "table"}])
                plan.tags["mlflow.loggedArtifacts"] = tables_tag
            for baseline in filter(gains.__contains__, BASELINES):
                if pd.notna(gain := gains[baseline].get(pair, {}).get(method)):
                    plan.figures[f"pair_gain_over_{baseline}"] = gain
            yield plan

    def _trial_runs(self, outcome: Outcome) -> Iterator[RunPlan]:
        metrics = self._trial_metrics(outcome)
        for number, trial in outcome.trials.items():
            plan = self._below(outcome, "trial", number)
            plan.status = FAILED if trial.failed else FINISHED
            plan.params = _params(trial)
            plan.figures = {
                key: v[number]
                for key, v in metrics.items()
                if number in v and self._is_known(key, outcome)
            }
            plan.figures["seconds"] = round(trial.seconds, 4)
            plan.tags |= {"reason": trial.reason[:1000]} if trial.reason else {}
            yield plan

    def _below(self, outcome: Outcome, level: str, *trial: int) -> RunPlan:
        source, target = outcome.pair.names
        path: tuple[str | int, ...] = (outcome.method, source, target, *trial)
        tags = {"level": level, "method": outcome.method, "source": source, "target": target}
        name = " #".join([f"{outcome.method} {source} → {target}"[:200], *map(str, trial)])
        parent = digest(path[: 3 if trial else 1])
        return RunPlan(digest(path), self._named(name), tags | self._tags, parent)

    def _trial_metrics(self, outcome: Outcome) -> dict[str, dict[int, float]]:
        metrics = {"trial_score": outcome.objective_values, f"trial_{self._metric}": outcome.grades}
        if (name := running_score(outcome.objective)) != score_name(outcome.objective):
            metrics[f"trial_{name}"] = self._running_scores(outcome)
        return metrics

    def _running_scores(self, outcome: Outcome) -> dict[int, float]:
        if (name := running_score(outcome.objective)) == score_name(outcome.objective):
            return outcome.objective_values
        return {number: scores[name] for number, scores in outcome.scores.items()}

    def _is_known(self, key: str, outcome: Outcome) -> bool:
        """A score relative to the other trials moves until the study ends."""
        is_own = running_score(outcome.objective) == score_name(outcome.objective)
        return key != "trial_score" or is_own or self._settled(outcome)

    def _settled(self, outcome: Outcome) -> bool:
        whole = len(outcome.trials) >= self._manifest.methods[outcome.method].trials
        return self._final or (
            whole and self._manifest.identity.scope == "pair" and not self._manifest.open_ended
        )

    def _named(self, name: str) -> str:
        if target := self._manifest.target:
            name = f"{target[:100]}: {name}"
        return f"{name} ({ORACLE})" if self._manifest.oracle else name

    def _score_key(self, method: str) -> str:
        """Each objective has a scale of its own, so any but the first method's is named."""
        first = next(iter(self._manifest.methods.values()))
        objective = self._manifest.methods[method].objective
        return "score" if objective == first.objective else as_key(f"score_{objective}")

    def _selection_key(self, selection: str) -> str:
        return self._metric if selection == "ensemble" else f"{self._metric}_{selection}"

    def _summary_key(self, column: str) -> str:
        is_selection = column != "pairs" and not column.startswith("gain_over_")
        return f"mean_{self._selection_key(column)}" if is_selection else column


def _params(trial: Trial) -> dict[str, str]:
    return {as_key(name): str(value) for name, value in as_used(trial).items()}


def _text(sentence: str) -> str:
    """A description is Markdown, in which a user's names must stay text."""
    sentence = re.sub(r"`([a-z][\w -]*)`", r"'\1'", sentence)
    return re.sub(r"[^\w ,.;%()'-]|_|(?<=www)\.", lambda sign: f"&#{ord(sign[0])};", sentence)


def _note(opening: str, summary: Mapping[str, Any] | None) -> str:
    if summary is None:
        return opening
    paragraphs = [
        f"**{_text(summary['headline'])}**",
        opening,
        "\n".join(f"- {_text(point)}" for point in (*summary["reasons"], *summary["warnings"])),
        *map(_text, further_sentences(summary)),
        _text(summary["next_step"]),
        _text(summary["blind_spot"] or ""),
    ]
    return "\n\n".join(filter(None, paragraphs))[:LONGEST_NOTE]
