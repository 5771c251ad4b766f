"""The tests against a reference: against counting by hand, and in the page and the LaTeX."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from raydax.cli.report import rebuild
from raydax.errors import InputError
from raydax.report.findings import Findings
from raydax.report.latex import latex_tables
from raydax.report.significance import compared, fewest_pairs, holm
from raydax.spec.space import Space

PAIRS = list(itertools.permutations("abcd", 2))
GAINS = {
    "gca1": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
    "coral": [-1, -2, -3, 4, 5, 6, 7, 8, 9, -10, 11, 12],
    "dip": [-5] * 11 + [0],
    "none": [0] * 12,
}


def planted(method, pair, setting):
    return 40 + pair + GAINS[method][pair]


def counted_p(gains):
    """The share of all the ways to sign the ranks whose sum is at least as far from zero."""
    sizes = [abs(gain) for gain in gains if gain]
    ranks = [sum(s < size for s in sizes) + (sizes.count(size) + 1) / 2 for size in sizes]
    seen = abs(np.dot(np.sign([gain for gain in gains if gain]), ranks))
    sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    return np.mean(np.abs(sums) >= seen)


def p_of(gains):
    return compared({"mine": np.array(gains, dtype=float)})["mine"].p


@pytest.mark.parametrize("pairs", [2, 5, 9, 13])
@pytest.mark.parametrize("tied", [False, True])
def test_p_is_exact_with_ties_and_zeros(pairs, tied):
    for gains in np.random.default_rng(pairs).normal(1, 2, size=(4, pairs)):
        gains = gains.round() if tied else gains
        assert p_of(gains) == pytest.approx(counted_p(gains.tolist()))


def test_many_tied_pairs_are_approximated():
    gains = [1, 1, 2, 2, 2, -2, 3, -3, 4, 4, 5, -5, 6, -7, 8, 8]
    assert p_of(gains) == pytest.approx(counted_p(gains), abs=0.01)


def test_rounding_errors_break_no_tie():
    assert p_of([0.1 + 0.2, -0.3, 1e-17, 1, 2]) == counted_p([3, -3, 0, 10, 20])
    assert p_of([0, 0, 0]) == 1


def test_holm_is_the_largest_bonferroni_p_of_the_sets_that_hold_each():
    p = np.random.default_rng(0).random(6) ** 3
    sets = [list(s) for size in range(1, 7) for s in itertools.combinations(range(6), size)]
    closed = [min(1, max(len(s) * p[s].min() for s in sets if i in s)) for i in range(6)]
    assert holm(p) == pytest.approx(closed)


def test_of_ten_equal_methods_any_is_marked_at_most_one_time_in_twenty():
    samples = np.random.default_rng(0).normal(size=(100, 11, 12))
    searches = [compared(dict(enumerate(s[1:] - s[0]))).values() for s in samples]
    assert sum(any(c.verdict != "not significant" for c in found) for found in searches) <= 8
    assert sum(any(c.p < 0.05 for c in found) for found in searches) >= 15


@pytest.mark.parametrize("methods", [1, 3, 10, 26])
def test_the_fewest_pairs_that_can_show_a_difference(methods):
    def verdict(pairs):
        return compared(dict.fromkeys(range(methods), 1.0 + np.arange(pairs)))[0].verdict

    fewest = fewest_pairs(methods)
    assert (verdict(fewest - 1), verdict(fewest)) == ("not significant", "better")


def marks(table):
    return dict(re.findall(r"^(\S+) & .*\\rlap\{\$\^\{(.*?)\}\$\} \\\\$", table, re.MULTILINE))


def test_the_page_the_latex_and_the_table_agree(plant, report):
    folder = plant(planted, tuple(GAINS), PAIRS, trials=1)
    page = report(folder)
    table = pd.read_csv(folder.path / "significance.csv").query("selection == 'ensemble'")
    assert table.drop(columns=["gain", "p", "p_holm"]).to_numpy().tolist() == [
        [method, "none", "ensemble", "accuracy", "pairs", 12, *record]
        for method, record in [
            ("gca1", (12, 0, 0, "better")),
            ("coral", (8, 0, 4, "not significant")),
            ("dip", (0, 1, 11, "worse")),
        ]
    ]
    coral = counted_p(GAINS["coral"])
    assert table.p_holm.tolist() == pytest.approx([3 * 2 / 2**12, coral, 2 * 2 / 2**11])
    assert ["gca1", "better", "0.00146", "0.000488", "+6.5", "12", "0", "0"] in page.rows

    ours = (folder.path / "results.tex").read_text().split(r"\begin{table*}")[1]
    assert marks(ours) == {"gca1": "*", "dip": r"\dagger"}
    for text in (page.text, re.search(r"\\caption.*", ours)[0]):
        assert "not adapting) by a two-sided Wilcoxon signed-rank test" in text
        assert "12 domain pairs, with Holm's correction for 3 comparisons" in text
        assert "Pairs that share a domain are not independent" in text
        assert "no difference can be significant" not in text


def test_a_comparison_has_one_answer_wherever_it_stands(plant, report):
    """Alone, the interval of coral's gain over none would leave out 0."""
    gains = GAINS | {"coral": [-1, -2, 3, 4, 5, 6, 7, 8, 9, -10, 11, 12], "gca2": [0, 1] * 6}
    gains |= {"gca3": [1, -1] * 6, "sie": [2, -2] * 6}
    page = report(plant(lambda m, pair, _: 40 + gains[m][pair], tuple(gains), PAIRS, trials=1))
    header, *ranking = page.rows[: 1 + len(gains)]
    cells = {row[0].split()[1]: dict(zip(header, row, strict=True)) for row in ranking}
    tested = dict(row[:2] for row in page.rows if len(row) == 8 and row[0] in gains)
    for method in gains.keys() - {"none"}:
        word = next(row[1] for row in page.rows if row[0] == method and len(row) == 8)
        assert cells[method]["Gain over none (not adapting)"].endswith(word)
    assert (tested["gca1"], tested["dip"]) == ("better", "worse")
    assert cells["coral"]["Gain over none (not adapting)"] == "+4.3 (+0.4 to +8.3) not significant"
    assert cells["none"]["Gain over coral"] == "−4.3 (−8.3 to −0.4) not significant"
    assert cells["none"]["Gain over dip"].endswith("better")


def test_the_oracle_is_tested_apart(plant):
    spaces = {"lucky": Space(sampler="grid", parameters={"C": [10, 11, 90]})}
    spaces["none"] = Space(parameters={"C": 50})
    # The planted `source-cv` prefers the worst setting, so only the oracle finds the lucky one.
    folder = plant(lambda m, p, setting: setting["C"], spaces, PAIRS[:6], objective="source-cv")
    findings = Findings(folder.read())
    table = findings.significance_table()[["selection", "p_holm", "verdict"]]
    assert table.to_numpy().tolist() == [
        ["ensemble", 1 / 32, "worse"],
        ["oracle", 1 / 32, "better"],
    ]
    ours, oracle = latex_tables(findings).split(r"\begin{table*}")[1:]
    assert (marks(ours), marks(oracle)) == ({"lucky": r"\dagger"}, {"lucky": "*"})


def test_a_missing_study_leaves_out_its_pair_and_few_pairs_are_called_few(plant):
    def accuracy(method, pair, setting):
        return "it broke" if method == "dip" and pair < 2 else planted(method, pair, setting)

    folder = plant(accuracy, ("gca1", "dip", "coral"), PAIRS[:5], trials=1)
    tests = Findings(folder.read()).tests()
    found = {method: (c.count, c.gain, c.verdict) for method, c in tests.methods.items()}
    assert tests.reference_name == "coral"
    assert found["gca1"] == (5, pytest.approx(2.4), "not significant")
    assert found["dip"] == (3, pytest.approx(-7), "not significant")
    assert "lacks some pairs" in tests.description
    assert "With fewer than 7 pairs, no difference can be significant." in tests.description


@pytest.mark.parametrize(("pairs", "unit", "count"), [(1, "draws", 8), (2, "pairs", 2)])
def test_draws_count_only_on_a_single_pair(plant, pairs, unit, count):
    folder = plant(planted, ("gca1", "none"), PAIRS[:pairs], trials=1, splits=8)
    tests = Findings(folder.read()).tests()
    assert (tests.unit, tests.methods["gca1"].count) == (unit, count)
    assert ("says nothing of other data" in tests.description) == (unit == "draws")


@pytest.mark.parametrize(("pairs", "failing"), [(1, None), (12, "dip")])
def test_no_other_method_stands_in_for_a_reference_that_cannot_be_tested(
    plant, page_in, pairs, failing
):
    def accuracy(method, pair, setting):
        return "it broke" if method == failing else planted(method, pair, setting)

    folder = plant(accuracy, tuple(GAINS), PAIRS[:pairs], trials=1)
    rebuild(folder.path)
    (notice,) = rebuild(folder.path, "dip")
    assert not (folder.path / "significance.csv").exists()
    latex = (folder.path / "results.tex").read_text()
    for text in (page_in(folder.path).text, latex, notice):
        assert "No method is tested against dip" in text
    assert not marks(latex)


def test_less_error_is_better(search):
    rng = np.random.default_rng(0)
    folder = search.keywords["out"].with_name("domains")
    folder.mkdir()
    for name in "abc":
        x = rng.normal(size=40)
        pd.DataFrame({"x": x, "z": rng.normal(size=40), "y": x}).to_csv(
            folder / f"{name}.csv", index=False
        )
    spaces = []
    for name, alpha in {"tight": 0.01, "flat": 1e6}.items():
        spaces.append(folder.with_name(f"{name}.yaml"))
        spaces[-1].write_text(f"parameters: {{adapter: none, regressor: ridge, alpha: {alpha}}}")
    options = {"data": folder, "label": "y", "task": "regression", "trials": 1}
    out = search(**options, methods=spaces, reference=spaces[1]).out
    assert marks((out / "results.tex").read_text()) == {"tight": "*"}


def test_the_reference_changes_without_new_trials_and_an_unknown_one_is_refused(search, page_in):
    options = {"methods": "none,coral", "pairs": "blur:glare,bold:grain", "trials": 1}
    options |= {"protocol": "sampled", "splits": 1}
    for slip, said in {"corral": "Did you mean 'coral'", "dip": "add it to --methods"}.items():
        with pytest.raises(InputError, match=said):
            search(**options, reference=slip)
    assert not search.keywords["out"].exists()

    out = search(**options).out
    batches = {path: path.stat().st_mtime_ns for path in out.glob("batches/*/*/*")}
    assert "Which methods differ from none" in page_in(out).text
    search(**options, reference="coral")
    with pytest.raises(InputError, match="Did you mean 'none'"):
        rebuild(out, "nome")
    for asked, shown in (("none", "none"), (None, "coral")):
        rebuild(out, asked)
        assert f"Which methods differ from {shown}" in page_in(out).text
    assert batches == {path: path.stat().st_mtime_ns for path in out.glob("batches/*/*/*")}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_whatever_the_methods_are_called(plant):
    names = {"[x]_100% & $y$": "none", "*#{~^": "gca1", "dip": "dip"}
    spaces = dict.fromkeys(names, Space(parameters={"C": 1}))
    folder = plant(lambda method, *rest: planted(names[method], *rest), spaces, PAIRS, trials=1)
    rebuild(folder.path, next(iter(names)))
    assert len(marks((folder.path / "results.tex").read_text())) == 2
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    paper += r"\begin{document}\listoftables\input{results}\end{document}"
    (folder.path / "paper.tex").write_text(paper)
    line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(line, cwd=folder.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
