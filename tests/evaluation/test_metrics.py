import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from funduscope.evaluation import metrics
from funduscope.evaluation.answers import Scores
from funduscope.evaluation.calibration import fit_calibration, fit_cuts, with_false_alarms
from funduscope.evaluation.figures import bootstrap, summary_figures
from funduscope.evaluation.thresholds import choose_thresholds, positives_needed
from funduscope.evaluation.tiles import ranked_tiles, tile_area
from funduscope.grading.bundle import FindingRule
from funduscope.grading.result import Result, refusal
from funduscope.grading.task import RETINOPATHY

seeds = st.integers(0, 10_000)


def graded(probabilities):
    return Result(
        status="graded",
        decision="refer",
        grade=int(RETINOPATHY.grade(probabilities)),
        probabilities=probabilities,
        p_referable=round(float(probabilities[2:].sum()), 1),  # Rounded, to make ties.
    )


@given(seeds)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_figures_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, weights = np.append([0, 4], rng.integers(0, 5, 40)), rng.integers(1, 4, 42)
    scores = Scores.of(RETINOPATHY, labels, [graded(p) for p in rng.dirichlet([0.5] * 5, 42)])
    ours, pair = summary_figures(scores, weights), (labels, scores.grades)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        *pair, average="macro", sample_weight=weights, zero_division=0
    )
    expected = {
        "accuracy": reference.accuracy_score(*pair, sample_weight=weights),
        "kappa": reference.cohen_kappa_score(
            *pair, labels=range(5), weights="quadratic", sample_weight=weights
        ),
        "referable_auc": reference.roc_auc_score(
            labels > 1, scores.p_referable, sample_weight=weights
        ),
        "specificity/4": reference.recall_score(
            labels != 4, scores.grades != 4, sample_weight=weights
        ),
        "macro_precision": precision,
        "macro_sensitivity": recall,
        "macro_f1": f1,
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


@given(seeds)
def test_reliability_matches_scikit_learn(seed):
    stated, chance = np.random.default_rng(seed).random((2, 200))
    count, expected, observed = metrics.reliability(chance < stated, stated)
    frequency, mean = calibration_curve(chance < stated, stated, n_bins=10)
    assert observed[count > 0] == pytest.approx(frequency)
    assert expected[count > 0] == pytest.approx(mean)
    gap = np.average(np.abs(frequency - mean), weights=count[count > 0])
    assert metrics.calibration_error(chance < stated, stated) == pytest.approx(gap)


def test_an_undefined_figure_says_so_and_the_rest_go_on():
    scores = Scores.of(RETINOPATHY, [0, 0], [graded(np.eye(5)[0]), refusal("ungradable", "dark")])
    figures = bootstrap(lambda weights: summary_figures(scores, weights), np.arange(2))
    assert figures["referable_auc"].value is figures["kappa"].value is None
    assert "undefined" in str(figures["kappa"])
    assert (figures["accuracy"].value, figures["refused"].value) == (1, 0.5)


def test_intervals_resample_people():
    right = np.repeat(np.arange(50) % 2, 9)

    def width(people):
        figure = bootstrap(lambda w: {"mean": np.average(right, weights=w)}, people)["mean"]
        return figure.high - figure.low

    assert width(np.arange(450) // 9) == pytest.approx(3 * width(np.arange(450)), rel=0.2)


@given(seeds)
def test_a_referable_grade_is_one_that_is_likelier_than_not(seed):
    probabilities = np.random.default_rng(seed).dirichlet([0.7] * 5, 50)
    cuts = fit_cuts(probabilities, np.arange(50) % 5, RETINOPATHY)
    referable = RETINOPATHY.is_referable(RETINOPATHY.grade(probabilities, cuts))
    assert (referable == (RETINOPATHY.p_referable(probabilities) >= 0.5)).all()


@pytest.mark.parametrize(("moderate", "named"), [(1, 2), (10, 1)])
def test_half_of_the_gravest_grade_is_named_unless_kappa_suffers(moderate, named):
    sure, doubtful, faint = np.eye(5), (0, 0, 0, 0.68, 0.32), (0, 0, 0, 0.83, 0.17)
    eyes = [(grade, sure[grade]) for grade in range(4)] * 100
    eyes += [(4, sure[4]), (4, doubtful), (4, faint), (4, sure[3]), (3, faint)]
    eyes += [(2, doubtful)] * moderate
    labels, probabilities = map(np.array, zip(*eyes, strict=True))
    grades = RETINOPATHY.grade(probabilities, fit_cuts(probabilities, labels, RETINOPATHY))
    assert (grades[labels == 4] == 4).sum() == named


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3))
    labels = (logits * 0.5 + (1, 0, -1) + rng.gumbel(size=logits.shape)).argmax(1)
    fitted = fit_calibration(logits, labels)
    assert (fitted.scale, *fitted.bias) == pytest.approx((0.5, 1, 0, -1), abs=0.08)


@given(seeds, st.integers(1, 300), st.sampled_from([0.8, 0.9, 0.95]))
def test_thresholds_reach_the_sensitivity_in_every_source(seed, count, sensitivity):
    rng = np.random.default_rng(seed)
    sources = rng.integers(0, 2, count)
    scores = rng.random(count) ** (1 + 3 * sources)
    thresholds = choose_thresholds(
        scores, np.ones(count, bool), sources, np.arange(count), sensitivity
    )
    assert 0 <= thresholds.clear <= thresholds.refer <= 0.5
    assert (scores >= thresholds.refer).mean() >= sensitivity - 1e-9
    assert (thresholds.clear == 0) == (count < positives_needed(sensitivity))
    for own in (scores[sources == 0], scores[sources == 1]):
        assert (
            len(own) < positives_needed(sensitivity)
            or (own >= thresholds.clear).mean() > sensitivity
        )


@given(st.integers(22, 3000), st.sampled_from([0.8, 0.9]))
def test_with_one_photograph_each_the_misses_are_the_exact_binomial_bound(count, sensitivity):
    people = np.arange(count)
    scores = people / count / 2
    clear = choose_thresholds(scores, people >= 0, people * 0, people, sensitivity).clear
    chances = stats.binom.cdf((scores < clear).sum() + np.arange(2), count, 1 - sensitivity)
    assert chances[0] <= 0.1 < chances[1]


@pytest.mark.parametrize(("sensitivity", "missed"), [(0.8, 14), (0.79, 15)])
def test_one_of_two_eyes_may_be_the_last_miss(sensitivity, missed):
    people, scores = np.arange(116) // 2, np.arange(116) / 300
    clear = choose_thresholds(scores, people >= 0, people * 0, people, sensitivity).clear
    assert (scores < clear).sum() == missed


@given(seeds, st.sampled_from([0.01, 0.07]), st.floats(-6, 3))
def test_a_findings_limit_gives_the_false_alarms_asked_for(seed, share, middle):
    logits = np.random.default_rng(seed).normal(middle, 2, 500)
    rule = with_false_alarms(FindingRule(0.8, -1, 0.5, 0.5), logits, share)
    alarms = np.mean([rule.probability(each) >= rule.possible for each in logits])
    assert alarms == pytest.approx(share, abs=0.003)
    assert rule.likely >= max(0.5, rule.possible)


@given(seeds, st.integers(1, 80))
def test_more_photographs_of_the_same_people_move_no_threshold(seed, count):
    rng = np.random.default_rng(seed)
    scores, people = rng.random(count), np.arange(count)

    def thresholds(each):
        return choose_thresholds(scores[each], each >= 0, each * 0, people[each], 0.9)

    assert thresholds(np.repeat(people, rng.integers(1, 6, count))) == thresholds(people)


@given(st.integers(0, 511), st.integers(0, 511))
def test_the_top_tile_holds_the_peak(row, column):
    values = np.zeros((512, 512), np.float32)
    values[row, column] = 1
    assert values[tile_area(ranked_tiles(values)[0][0], 512)].sum() == 1
