"""Writing all that is made for people from a search's records."""

import pandas as pd

from raydax.choosing.baselines import is_adapted
from raydax.report.charts import data, parameters, results
from raydax.report.charts.canvas import Canvas, Chart, drawing
from raydax.report.delivery import Delivery
from raydax.report.findings import Findings
from raydax.report.journal import write_journal
from raydax.report.latex import latex_tables
from raydax.report.page import render_page
from raydax.report.pictures import selector_studies, stored_view
from raydax.report.tables import metrics_table, results_table, scores_table, trials_table
from raydax.store.folder import Folder, Search


def draw_charts(
    folder: Folder, findings: Findings, delivery: Delivery | None
) -> dict[str, list[Chart]]:
    """The figures, by the section of the page that shows them."""
    canvas, search = Canvas(findings), findings.search
    charts = {
        "answer": list(results.ranking_charts(canvas)),
        "pairs": list(results.gains_by_pair(canvas)),
        "parameters": list(parameters.parameter_charts(canvas)),
        "trust": list(results.score_against_truth(canvas)),
        "search": [*results.history(canvas), *results.importance(canvas), *results.cost(canvas)],
    }
    for place, outcome in enumerate(selector_studies(search)):
        view = stored_view(folder, search, outcome)
        if view and view.setting == outcome.members[0].setting:
            charts["parameters"].append(data.selection_chart(canvas, outcome, view, place))
    if not delivery:
        return charts
    view = stored_view(folder, search, delivery.outcome)
    return charts | {
        "incumbent": list(data.incumbent_charts(canvas, delivery)),
        "columns": list(data.change_charts(canvas, delivery)),
        "correction": list(data.correction_charts(canvas, delivery.correction))
        if delivery.correction
        else [],
        "labels": list(data.label_charts(canvas, delivery)),
        "predictions": [*data.graded_charts(canvas, delivery), data.sureness(canvas, delivery)],
        "domains": list(data.domain_charts(canvas, view, is_adapted(view.setting))) if view else [],
    }


def write_tables(folder: Folder, search: Search) -> dict[str, pd.DataFrame]:
    """The tables that every search has, by their files' names."""
    tables = {"results.csv": results_table(search), "trials.csv": trials_table(search)}
    for name, table in tables.items():
        folder.write_table(name, table)
    return tables


def write_report(folder: Folder, search: Search) -> None:
    """report.html, figures/ and optuna.journal; given target labels, also the graded tables."""
    findings, scores, metrics = Findings(search), scores_table(search), metrics_table(search)
    write_journal(folder, search)
    if findings.standings:
        folder.write_table("scores.csv", scores)
        folder.write_table("metrics.csv", metrics)
        folder.write("results.tex", latex_tables(findings).encode())
    else:
        folder.remove("scores.csv", "scores.xlsx", "metrics.csv", "metrics.xlsx", "results.tex")
    if len(tests := findings.significance_table()):
        folder.write_table("significance.csv", tests)
    else:
        folder.remove("significance.csv", "significance.xlsx")
        if findings.asked_reference:
            folder.notices.append(findings.tests().description)
    delivery = Delivery(folder, search, search.delivered) if search.delivered else None
    with drawing():
        charts = draw_charts(folder, findings, delivery)
    folder.write_all("figures", {c.name: c.svg for section in charts.values() for c in section})
    page = render_page(findings, charts, scores, metrics, delivery)
    folder.write("report.html", page.encode())
