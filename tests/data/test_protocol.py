import numpy as np

from raydax.data.protocol import SEARCH_ROWS, assign_folds, make_draws, search_rows

LABELS = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [50, 23, 3]))


def draws(labels=LABELS, target_size=30, **changes):
    options = {"source": "a", "per_class": 10, "target_rows": None, "splits": 3, "folds": 5}
    return make_draws(labels, target_size, **options | {"seed": 0} | changes)


def source_rows(**changes):
    return [tuple(draw.source_rows) for draw in draws(**changes)]


def test_a_draw_takes_what_each_class_has_up_to_the_quota():
    for draw in draws(target_rows=12):
        assert np.bincount(LABELS[draw.source_rows]).tolist() == [10, 10, 3]
        assert len(set(draw.source_rows)) == len(draw.folds) == 23
        assert len(set(draw.target_rows)) == 12


def test_the_full_protocol_takes_every_row():
    (draw,) = draws(per_class=None, splits=1)
    assert draw.source_rows.tolist() == list(range(76))
    assert draw.target_rows.tolist() == list(range(30))


def test_source_rows_depend_on_the_source_seed_and_split_alone():
    rows = source_rows()
    assert len(set(rows)) == 3
    assert source_rows(target_size=99, target_rows=5, folds=2, splits=5)[:3] == rows
    assert not set(rows) & {*source_rows(seed=1), *source_rows(source="b")}


def test_outputs_count_as_one_class_of_ten_times_the_size():
    assert len(draws(np.zeros((76, 2)), per_class=4)[0].source_rows) == 40


def test_folds_are_even_within_each_class_and_overall():
    counts = np.zeros((3, 5), dtype=int)
    np.add.at(counts, (LABELS, assign_folds(LABELS, 5, "purpose")), 1)
    assert np.ptp(counts, axis=1).max() == 1
    assert np.ptp(counts.sum(axis=0)) == 1


def test_a_large_domain_is_sampled_in_its_class_shares_and_keeps_rare_classes():
    classes = np.repeat([0, 1, 2, 3], [30_000, 9_990, 8, 2])
    assert np.bincount(classes[search_rows(40_000, 0, classes)]).tolist() == [3000, 999, 5, 2]
    assert len(set(search_rows(40_000, 0))) == SEARCH_ROWS
    assert search_rows(5, 0).tolist() == [0, 1, 2, 3, 4]
