"""results.tex: the method × pair tables, for a paper. It needs booktabs and graphicx."""

from raydax.report.findings import Findings, PairName
from raydax.report.pair_table import Cell, PairTable, Row, pair_table
from raydax.report.significance import ReferenceTests
from raydax.report.wording import ORACLE_NOTICE
from raydax.spec.objectives import ORACLE

_ESCAPES = str.maketrans(
    {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    # Braces keep a row that starts with one of these from being an argument of \\ or \midrule.
    | {symbol: "{" + symbol + "}" for symbol in "[]*("}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "→": r"$\to$",
        "−": "$-$",
    }
)
_MARKS = {1: "$^{*}$", -1: r"$^{\dagger}$"}
# Wider tables are scaled down to the line.
NATURAL_COLUMNS = 5


def escaped(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text).translate(_ESCAPES)


def _headings(pairs: list[PairName]) -> tuple[list[str], str]:
    """A→C as in the papers, with a key; full names where initials would be ambiguous."""
    initials = {name: name[:1].upper() for pair in pairs for name in pair}
    if len(pairs) == 1 or len(set(initials.values())) < len(initials):
        stacked = r"\shortstack{{{}\\$\to$ {}}}"
        return [stacked.format(escaped(source), escaped(target)) for source, target in pairs], ""
    key = ", ".join(f"{initial}: {name}" for name, initial in initials.items())
    return [escaped(f"{initials[s]}→{initials[t]}") for s, t in pairs], escaped(key) + "."


def _cell(cell: Cell | None, findings: Findings) -> str:
    if cell is None:
        return "--"
    text = escaped(findings.number(cell.value))
    text = rf"\textbf{{{text}}}" if cell.top else text
    if cell.spread is None:
        return text
    return rf"{text}\,{{\scriptsize$\pm${escaped(findings.number(cell.spread))}}}"


def _row(row: Row, findings: Findings, tests: ReferenceTests) -> str:
    """A test's mark hangs after the last figure, so that the digits stay in line."""
    name = rf"\quad\emph{{{escaped(row.paper)}}}" if row.paper else escaped(row.method)
    cells = [_cell(cell, findings) for cell in row.cells]
    if not row.paper and (found := tests.methods.get(row.method)) and found.sign:
        cells[-1] += rf"\rlap{{{_MARKS[found.sign]}}}"
    return " & ".join([name, *cells]) + r" \\"


def _caption(table: PairTable, findings: Findings, key: str) -> str:
    manifest = findings.manifest
    if manifest.oracle:
        how = rf"\textbf{{Oracle. {ORACLE_NOTICE}}}"
    elif table.selection == ORACLE:
        how = r"\textbf{Oracle:} each study's best trial, picked afterwards with target labels."
    else:
        how = "Each figure is that of an ensemble chosen without target labels."
    what = f"{findings.metric.label} on {manifest.title}, {manifest.identity.protocol} protocol."
    sentences = [escaped(what), how]
    if table.has_spread:
        sentences.append(r"$\pm$: the standard deviation over draws.")
    tests = findings.tests(table.selection)
    if tests.methods or findings.asked_reference:
        sentences.append(escaped(tests.description))
    if tests.methods:
        sentences.append(
            f"Marks: {_MARKS[1]}~significantly better, {_MARKS[-1]}~significantly worse."
        )
    if manifest.status != "finished":
        sentences.append("The search is not finished.")
    sentences.append(key)
    if table.credits:
        sentences.append("Rows in italics are published figures.")
    return " ".join(filter(None, sentences))


def _table(table: PairTable, findings: Findings) -> str:
    headings, key = _headings(table.pairs)
    if table.has_mean:
        headings.append("Mean")
    tabular = [
        rf"\begin{{tabular}}{{l{'r' * len(headings)}}}",
        r"\toprule",
        " & ".join(["Method", *headings]) + r" \\",
        r"\midrule",
        *(_row(row, findings, findings.tests(table.selection)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if len(headings) > NATURAL_COLUMNS:
        tabular = [r"\resizebox{\linewidth}{!}{%", *tabular[:-1], tabular[-1] + "}"]
    return "\n".join(
        [
            *(f"% Published figures: {credit}." for credit in table.credits),
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{_caption(table, findings, key)}}}",
            *tabular,
            r"\end{table*}",
        ]
    )


def latex_tables(findings: Findings) -> str:
    """The headline's table, and after it the oracle's."""
    tables = [_table(pair_table(findings, name), findings) for name in findings.selections]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}", *tables]) + "\n"
