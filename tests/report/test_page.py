"""What the page, its figures and its LaTeX say of searches with planted results."""

import re
from xml.etree import ElementTree

import pytest

from raydax.report.charts.canvas import Canvas, looks
from raydax.report.charts.parameters import parameter_charts
from raydax.report.findings import Findings
from raydax.report.latex import latex_tables
from raydax.report.pair_table import pair_table
from raydax.report.settings import searched
from raydax.spec.job import BENCHMARK_METHODS
from raydax.spec.space import Space, built_in_methods, load_space
from raydax.store.manifest import OWN_FILES

ACCURACY = {
    "gca1": [60, 71, 52],
    "coral": [50, 60, 43],
    "dip": [63, 66, 51],
    "none": [40, 52, 31],
}


def planted(method, pair, setting):
    return ACCURACY[method][pair]


def words_in(svg):
    return [text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_the_answer_comes_first_and_three_pairs_prove_nothing(plant, report):
    page = report(plant(planted, tuple(ACCURACY)))
    assert "gca1 ranks first, with 61.0% accuracy" in page.text
    header, first, *rest = page.rows[:5]
    assert [row[0] for row in rest] == ["2 dip", "3 coral", "4 none"]
    cells = dict(zip(header, first, strict=True))
    # The gains over CORAL are 10, 11 and 9, and t(2, 0.975) / √3 = 2.48.
    assert cells["Gain over coral"] == "+10.0 (+7.5 to +12.5) not significant"
    assert cells["Gain over dip"] == "+1.0 (−8.9 to +10.9) not significant"
    assert "With fewer than 7 pairs, no difference can be significant" in page.text
    assert "they share domains" in page.text
    assert all(link.startswith(("data:", "#")) for link in page.links)


def test_the_oracle_never_ranks(plant, report):
    spaces = {"lucky": Space(sampler="grid", parameters={"C": [10, 11, 90]})}
    spaces["steady"] = Space(parameters={"C": 50})
    # The planted `source-cv` prefers the worst setting, so only the oracle finds the lucky one.
    page = report(plant(lambda method, pair, setting: setting["C"], spaces, objective="source-cv"))
    assert [(row[0], row[-1]) for row in page.rows[1:3]] == [
        ("1 steady", "50.0"),
        ("2 lucky", "90.0"),
    ]


@pytest.mark.charts
def test_a_search_steered_by_target_labels_says_so_everywhere(plant, report):
    folder = plant(planted, ("gca1", "coral"), objective="oracle")
    page = report(folder)
    assert "ORACLE. Target labels steered this search" in page.text
    assert "chosen without target labels" not in page.text
    assert "Target labels steered" in (folder.path / "results.tex").read_text()
    assert page.figures
    for svg in (folder.path / "figures").iterdir():
        assert any("ORACLE" in word for word in words_in(svg))


@pytest.mark.parametrize(
    ("search", "papers"),
    [
        ({"protocol": "sampled", "per_class": {"amazon": 20}}, [38.2]),
        ({"protocol": "sampled", "per_class": {"amazon": 10}}, []),
        ({"protocol": "full"}, []),
        ({"protocol": "sampled", "per_class": {"amazon": 20}, "data": "digits"}, []),
    ],
)
def test_published_rows_need_the_same_data_and_protocol(plant, search, papers):
    folder = plant(planted, ["coral"], [("amazon", "webcam")], **search)
    rows = pair_table(Findings(folder.read()), "ensemble").rows
    assert [row.cells[0].value for row in rows] == [50, *papers]


def test_the_latex_has_the_papers_layout_and_the_oracle_apart(plant):
    text = latex_tables(Findings(plant(planted, ("gca1", "dip")).read()))
    ours, oracle = text.split(r"\begin{table*}")[1:]
    assert r"Method & A$\to$W & W$\to$A & D$\to$A & Mean \\" in ours
    assert r"gca1 & 60.0 & \textbf{71.0} & \textbf{52.0} & \textbf{61.0} \\" in ours
    assert "Oracle" in oracle
    assert "Oracle" not in ours


@pytest.mark.charts
def test_users_text_stays_text(plant, report):
    method, reason = "[x]_100% & $y$", "<script>alert(1)</script> {{ 6 * 7 }}"
    source, target = '<b id="x">#1', "<u>\\input{z}~^"
    space = Space(
        description='"><iframe>', sampler="grid", parameters={"<q>": ["<s>", "$\\bad{$", "fails"]}
    )

    def accuracy(method, pair, setting):
        return reason if setting["<q>"] == "fails" else 40 + pair + len(setting["<q>"] + method)

    pairs = [(source, target), (target, source)]
    folder = plant(accuracy, {method: space, "coral": space}, pairs, data="<em>ü")
    page = report(folder)
    assert not page.tags & {"script", "u", "q", "s", "iframe", "em"}
    for text in (method, reason, source, target, "<em>ü", "<q> $\\bad{$"):
        assert text in page.text
    assert method in words_in(folder.path / "figures/ranking.svg")
    assert any(w.startswith(source) for w in words_in(folder.path / "figures/gain-by-pair.svg"))

    latex = (folder.path / "results.tex").read_text(encoding="utf-8")
    assert r"{[}x{]}\_100\% \& \$y\$ & " in latex
    assert r'\textless{}b id="x"\textgreater{}\#1' in latex
    assert r"\textbackslash{}input\{z\}\textasciitilde{}\textasciicircum{}" in latex
    rows = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {3}


@pytest.mark.charts
def test_unlabelled_targets_get_no_accuracy(plant, report):
    folder = plant(planted, ("gca1", "coral"), labelled=False)
    page = report(folder)
    assert "no labels to grade with" in page.text
    assert "accuracy" not in page.text.lower()
    assert not page.figures & {"ranking", "gain", "gain-by-pair", "score-against-truth"}
    assert not (folder.path / "results.tex").exists()


def test_failures_are_listed_with_their_reasons(plant, report):
    page = report(plant(lambda method, *_: "it broke" if method == "coral" else 50))
    (failure,) = [row for row in page.rows if row[-1].startswith("it broke")]
    assert failure[:2] == ["coral", "12"]
    assert "none (not adapting) reaches 50.0% accuracy" in page.text


@pytest.mark.parametrize("result", ["it broke", None])
def test_a_search_with_nothing_complete_still_has_a_report(plant, report, result):
    assert "No trial is complete" in report(plant(lambda *_: result)).text


@pytest.mark.charts
def test_the_papers_figures_are_drawn_and_only_our_stale_ones_removed(plant, report):
    def accuracy(method, pair, setting):
        return 40 + pair + 20 * setting.get("t", 0)

    space = load_space("cascaded-gca2").as_written()
    space["parameters"] |= {
        "dim": {"low": 1, "high": 8},
        "mu": {"low": 0.1, "high": 9, "log": True},
    }
    methods = {"cascaded-gca2": Space(**space), "coral": load_space("coral")}
    folder = plant(accuracy, methods, trials=12)
    assert report(folder).figures >= {
        *("gain-by-pair", "against-t", "t-gamma", "against-dimension", "against-mu"),
        *("score-against-truth", "history", "importance", "cost"),
    }
    figures = folder.path / "figures"
    assert "paired 95% interval" in words_in(figures / "gain.svg")
    (figures / "mine.svg").write_bytes((figures / "gain.svg").read_bytes())
    left = report(plant(accuracy, methods, trials=12, labelled=False)).figures
    assert "mine" in left
    assert "gain" not in left


def test_the_best_settings_show_their_accuracy_and_the_dimension_used(plant, report):
    space = Space(sampler="grid", parameters={"dim": [4, 1024], "C": [1, 2, 3]})

    def accuracy(method, pair, setting):
        return 50 + 10 * pair + 5 * (setting["dim"] > 4) - abs(setting["C"] - pair - 1)

    page = report(plant(accuracy, {"mine": space}))
    assert ["mine", "65.0", "0.650", "dim 8 C 2 (1 to 3)"] in page.rows
    assert ["mine", "dslr → amazon", "75.0", "0.750", "dim 8 C 3"] in page.rows
    assert "1024" not in page.text


@pytest.mark.charts
def test_unlike_scores_share_no_column_and_no_axis(plant, report):
    parameters = {"t": {"low": 0.0, "high": 1.0}}
    spaces = {
        name: Space(objective=name, parameters=parameters) for name in ("product", "source-cv")
    }
    folder = plant(lambda *_: 70, spaces, [("a", "b")], trials=12, labelled=False)
    assert report(folder).rows[:3] == [
        ["Method", "Score: product", "Score: source-cv", "Setting"],
        ["product", "0.700", "", "t 0.5"],
        ["source-cv", "", "0.300", "t 0.5"],
    ]
    for name in ("history", "history-2", "against-t", "against-t-2"):
        assert len(spaces.keys() & words_in(folder.path / f"figures/{name}.svg")) == 1


@pytest.mark.charts
def test_every_parameter_of_the_default_methods_has_a_chart_with_its_methods(plant, report):
    folder = plant(lambda *_: 50, BENCHMARK_METHODS, [("a", "b"), ("b", "a")], trials=8)
    report(folder)
    for method in BENCHMARK_METHODS:
        # The planted data is too narrow for `dim` to vary.
        for name in set(searched(load_space(method))) - {"dim"}:
            charts = folder.path.glob(f"figures/against-{name}[.-]*")
            assert any(method in words_in(chart) for chart in charts), (method, name)
    for name in ("history", "score-against-truth"):
        drawn = {w for chart in folder.path.glob(f"figures/{name}*") for w in words_in(chart)}
        assert drawn >= set(BENCHMARK_METHODS)


@pytest.mark.parametrize("data", ["digits", OWN_FILES])
def test_on_own_data_a_parameter_is_charted_only_if_a_chosen_trial_has_it(plant, data):
    t = {"choices": [0.1, 0.5, 0.9], "when": {"adapter": "gca1"}}
    space = Space(sampler="grid", parameters={"adapter": ["gca1", "none"], "t": t})

    def accuracy(method, pair, setting):
        return 40 + 30 * (setting["adapter"] == "none") + 10 * setting.get("t", 0)

    folder = plant(accuracy, {"mine": space}, [("a", "b")], objective="oracle", data=data)
    titles = [chart.title for chart in parameter_charts(Canvas(Findings(folder.read())))]
    assert titles == ["Accuracy against t", "Accuracy by adapter"][data == OWN_FILES :]


def marks_in(svg, layer=""):
    groups = ElementTree.parse(svg).iterfind(".//{*}g[@id]")
    return sum(len(g.findall(".//{*}use")) for g in groups if g.get("id").startswith(layer))


@pytest.mark.charts
def test_trials_with_a_word_among_numbers_are_drawn_too(plant, report):
    space = Space(sampler="grid", parameters={"alpha": [1, 2, "tuned"], "C": [1, 2]})
    folder = plant(lambda m, pair, setting: 50 + setting["C"], {"mine": space})
    report(folder)
    numbers, choices = (folder.path / f"figures/against-parameter1{n}.svg" for n in ("", "-2"))
    assert (marks_in(numbers, "pair-"), marks_in(choices, "pair-")) == (12, 18)
    assert {"a number", "tuned"} <= set(words_in(choices))


@pytest.mark.charts
def test_a_grids_map_holds_each_cells_mean(plant, report):
    space = Space(sampler="grid", parameters={"t": [1, 2, 3], "gamma": [1, 2], "C": [0, 1]})

    def accuracy(method, pair, setting):
        return 10 * setting["t"] + setting["gamma"] + 5 * pair + 30 * setting["C"]

    report(folder := plant(accuracy, {"mine": space}))
    means = {f"{10 * t + gamma + 20:.1f}" for t in (1, 2, 3) for gamma in (1, 2)}
    assert means <= set(words_in(folder.path / "figures/t-gamma.svg"))


def test_each_method_has_a_look_of_its_own_whatever_else_was_run():
    methods = built_in_methods()
    together = looks([*methods, "mine"])
    assert len({together[name] for name in [*methods, "mine"]}) == len(methods) + 1
    assert all(looks([name])[name] == together[name] for name in methods)
