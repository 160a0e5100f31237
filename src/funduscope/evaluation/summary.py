"""An evaluation in words and plain tables, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping, Sequence

from funduscope.evaluation.evaluate import Evaluation
from funduscope.evaluation.figures import Figure
from funduscope.evaluation.programme import Programme, Tally
from funduscope.evaluation.site import SiteReport
from funduscope.grading.result import DECISIONS

Rows = list[list[str]]
TITLES = {
    "accuracy": "Accuracy",
    "kappa": "Quadratic kappa",
    "referable_auc": "Referable AUC",
    "any_disease_auc": "AUC for any disease",
    "oedema_auc": "AUC for oedema",
    "oedema_auc_among_referable": "AUC for oedema, among referable eyes",
    "other_auc": "AUC for other disease",
    "referable/no-refer": "Referable eyes cleared",
    "referable/refer": "Referable eyes referred",
    "other/no-refer": "Other eyes cleared",
    "refused": "Photographs refused",
    "calibration_error": "Calibration error, top class",
    "referable_calibration_error": "Calibration error, referable",
}
SHARES = {
    "reading_saved": "Reading saved",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive_value": "Positive predictive value",
    "negative_predictive_value": "Negative predictive value",
    "no_result": "Without a result",
}


def describe(evaluation: Evaluation) -> str:
    parts = [f"WARNING: {warning}" for warning in evaluation.warnings]
    if programme := evaluation.programme:
        parts += ["\n".join(in_words(programme)), programme.rule]
        parts += map(as_text, programme_tables(programme))
    parts.append(counted(evaluation))
    parts += map(as_text, filter(None, [figure_table(evaluation), agreement_table(evaluation)]))
    return "\n\n".join(parts)


def describe_calibration(report: SiteReport) -> str:
    parts = []
    if report.programme_before and report.programme_cross_validated:
        before, after = (
            _tallies(report.programme_before),
            _tallies(report.programme_cross_validated),
        )
        rows = [["", "Before", "After, cross-validated"]]
        for noun in before:
            both = before[noun], after[noun]
            rows += [
                [f"Referable {noun} missed", *(f"{t.missed} of {t.diseased}" for t in both)],
                [
                    f"{noun.capitalize()} to read",
                    *(f"{t.total - t.cleared} of {t.total}" for t in both),
                ],
            ]
        parts.append(as_text(rows))
    if report.held_back:
        parts.append(
            "The clearing threshold was held back, so that no more are missed than before. "
            "To accept more misses for less reading, give --sensitivity."
        )
    figures = {"Before": report.before, "After, cross-validated": report.cross_validated}
    return "\n\n".join([*parts, as_text(main_figures(figures))])


def counted(evaluation: Evaluation) -> str:
    text = _listed(evaluation.counts) + "."
    return text + (f" Left out: {_listed(evaluation.left_out)}." if evaluation.left_out else "")


def in_words(programme: Programme) -> Iterator[str]:
    for noun, tally in _tallies(programme).items():
        sentence = (
            f"{tally.cleared} of {tally.total} {noun} ({tally.cleared / tally.total:.0%}) "
            "are cleared, and would not be read."
        )
        if not tally.diseased:
            yield f"{sentence} None is referable, so this says nothing about misses."
            continue
        worst = 1 - (tally.figures["sensitivity"].low or 0)
        yield (
            f"{sentence} That misses {tally.missed or 'none'} of the {tally.diseased} referable "
            f"({tally.missed / tally.diseased:.1%}; the true share may be up to {worst:.1%})."
        )
    if programme.missed:
        yield f"The missed photographs are labelled: {_listed(programme.missed)}."
    if not programme.people:
        yield "The labels name no people, so there are no figures by person."


def programme_tables(programme: Programme) -> Iterator[Rows]:
    tallies = _tallies(programme)
    yield [["Truth against decision", *DECISIONS]] + [
        [f"{kind} {noun}", *map(str, counts.values())]
        for noun, tally in tallies.items()
        for kind, counts in (("Referable", tally.referable), ("Other", tally.others))
    ]
    yield share_table({noun.capitalize(): tally for noun, tally in tallies.items()})
    shown = ("reading_saved", "sensitivity", "specificity", "no_result")
    for grouping, groups in programme.groups.items():
        heading = [grouping.capitalize(), next(iter(tallies)).capitalize(), "Missed"]
        yield [[*heading, *(SHARES[name] for name in shown)]] + [
            [name, str(members.total), f"{members.missed} of {members.diseased}"]
            + [percent(members.figures[figure]) for figure in shown]
            for name, members in groups.items()
        ]


def share_table(columns: Mapping[str, Tally]) -> Rows:
    return [["", *columns]] + [
        [title, *(percent(tally.figures[name]) for tally in columns.values())]
        for name, title in SHARES.items()
    ]


def figure_table(evaluation: Evaluation) -> Rows:
    columns = {evaluation.model: evaluation.metrics}
    if other := evaluation.comparison:
        title = f"{other.model} (again)" if other.model == evaluation.model else other.model
        columns |= {title: other.metrics, "Difference, paired": other.differences}
    elif evaluation.graded_only:
        columns = {"All photographs": evaluation.metrics, "Graded only": evaluation.graded_only}
    return main_figures(columns)


def main_figures(columns: Mapping[str, Mapping[str, Figure]]) -> Rows:
    return [["", *columns]] + [
        [title, *(str(column.get(name, "")) for column in columns.values())]
        for name, title in TITLES.items()
        if any(name in column for column in columns.values())
    ]


def agreement_table(evaluation: Evaluation) -> Rows:
    if not evaluation.agreement:
        return []
    names = [name.capitalize() for name in evaluation.agreement[0].figures]
    return [["Agreement between graders", "Photographs", *names]] + [
        [" and ".join(pair.graders), str(pair.photographs), *map(str, pair.figures.values())]
        for pair in evaluation.agreement
    ]


def percent(figure: Figure) -> str:
    if figure.value is None:
        return "no cases"
    return f"{figure.value:.1%} ({figure.low:.1%} to {figure.high:.1%})"


def as_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _tallies(programme: Programme) -> dict[str, Tally]:
    people = {"people": programme.people} if programme.people else {}
    return people | {"photographs": programme.photographs}


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
