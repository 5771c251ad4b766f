from html.parser import HTMLParser

import numpy as np
import pytest

from raydax.report.build import write_report
from raydax.spec.space import load_space
from raydax.store.folder import BATCH_SIZE, Folder
from raydax.store.manifest import DomainRecord, Identity, Manifest, MethodRecord
from raydax.trials.grading import Truth
from raydax.trials.pair import Pair
from raydax.trials.records import Trial

ROWS = 200
PAIRS = (("amazon", "webcam"), ("webcam", "amazon"), ("dslr", "amazon"))


def _settings(space, trials, rng):
    def draw(name, form):
        if form.choices:
            return form.choices[rng.integers(len(form.choices))]
        ends = np.log(form.ends) if form.log else form.ends
        value = float(np.exp(rng.uniform(*ends)) if form.log else rng.uniform(*ends))
        return round(value) if form.whole else value

    if space.sampler == "grid":
        return list(space.grid())
    return [space.default(), *(space.draw(draw) for _ in range(trials - 1))]


def plant_search(
    path,
    accuracy,
    methods=("none", "coral"),
    pairs=PAIRS,
    trials=4,
    objective="product",
    labelled=True,
    per_class=None,
    status="finished",
    **identity,
):
    """A search folder in which each trial has the `accuracy(method, pair number, setting)`.

    That may also be a failure's reason, or None for a trial that has not run. `methods` are names,
    or spaces by name. `product` rises with the accuracy, and `source-cv` falls. A space's own
    objective comes before `objective`. The data has 8 features.
    """
    spaces = methods if isinstance(methods, dict) else {m: load_space(m) for m in methods}
    identity = Identity(
        **{"data": "office-caltech10", "task": "classification", "scaling": "domain"}
        | {"protocol": "full", "splits": 1, "target_rows": None, "folds": 5, "seed": 0}
        | {"scope": "pair"}
        | identity
    )
    manifest = Manifest(
        id="planted",
        title=identity.data,
        status=status,
        identity=identity,
        domains={
            name: DomainRecord(
                rows=ROWS, columns=8, features="f", per_class=(per_class or {}).get(name)
            )
            for pair in pairs
            for name in pair
        },
        pairs=pairs,
        methods={
            name: MethodRecord(
                built_in=spaces is not methods,
                objective=space.objective or objective,
                trials=trials,
                space=space,
            )
            for name, space in spaces.items()
        },
    )
    folder, rng = Folder(path), np.random.default_rng(0)
    path.mkdir(exist_ok=True)
    folder.write_manifest(manifest)
    rows = np.tile(np.arange(ROWS), (identity.splits, 1))
    labels = rows % 2
    truth = Truth(labels, rows >= 0) if labelled else None
    for place, names in enumerate(pairs):
        folder.write_pair(place, Pair(*names, labels[0], np.array(["a", "b"]), rows, truth))
        for method, space in spaces.items():
            done = []
            for number, setting in enumerate(_settings(space, trials, rng)):
                result = accuracy(method, place, setting)
                if isinstance(result, str):
                    done.append(Trial(number, setting, reason=result))
                elif result is not None:
                    predictions = np.where(rows < round(result * ROWS / 100), labels, 1 - labels)
                    scores = {"source-cv": 1 - result / 100, "product": result / 100}
                    dim = min(setting["dim"], 8) if "dim" in setting else None
                    done.append(
                        Trial(number, setting, scores, predictions, 0.01 * len(method), dim)
                    )
            for start in range(0, len(done), BATCH_SIZE):
                folder.write_batch(method, place, done[start : start + BATCH_SIZE])
    return folder


@pytest.fixture
def plant(tmp_path):
    return lambda *given, **named: plant_search(tmp_path / "out", *given, **named)


class Page(HTMLParser):
    """A report as a reader meets it: its `text`, its `tags`, and its tables' `rows` of cells."""

    def __init__(self, out):
        super().__init__()
        self.tags, self.rows, self.links, self._pieces, self._cell = set(), [], [], [], None
        self.feed((out / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._pieces).split())
        self.figures = {path.stem for path in (out / "figures").iterdir()}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell = []

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(" ".join(" ".join(self._cell).split()))
            self._cell = None

    def handle_data(self, text):
        if self.lasttag not in ("style", "text"):
            self._pieces.append(text)
        if self._cell is not None:
            self._cell.append(text)


@pytest.fixture
def page_in():
    return Page


@pytest.fixture
def report():
    def build(folder):
        write_report(folder, folder.read())
        return Page(folder.path)

    return build
