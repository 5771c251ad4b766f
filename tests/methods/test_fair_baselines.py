"""No baseline collapses on a plain offset, and the causes of those that once did."""

import numpy as np
import pytest

from raydax import methods as m
from raydax.data.digits import make_digits
from raydax.methods.registry import build_pipeline
from raydax.spec.space import built_in_methods, load_space

DOMAINS = make_digits().domains
# Pixels that hardly vary in the source are bright in the target, many deviations away.
FAR_PAIRS = [("blur", "glare"), ("glare", "blur"), ("bold", "glare")]


def predicted(method, pair, **changes):
    source, target = (DOMAINS[name] for name in pair)
    pipeline = build_pipeline(load_space(method).default() | changes, "classification", "source")
    pipeline.fit_stages(source.features, source.labels, target.features)
    return pipeline.predict_rows(target.features)


def accuracy(method, **changes):
    hits = [predicted(method, pair, **changes) == DOMAINS[pair[1]].labels for pair in FAR_PAIRS]
    return np.concatenate(hits).mean()


@pytest.mark.parametrize("method", sorted(set(built_in_methods()) - {"auto", "none", "none-1nn"}))
def test_no_default_is_far_behind_not_adapting(method):
    assert accuracy(method) > accuracy("none") - 0.05


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("dip", {"max_gap": None}),
        ("sie", {"max_gap": None}),
        ("siss", {"scaling": "source"}),
        ("pca-joint", {"scaling": "source"}),
    ],
)
def test_a_target_beyond_the_kernels_reach_gets_one_class(method, cause):
    def commonest(**changes):
        classes = predicted(method, FAR_PAIRS[0], **changes)
        return np.bincount(classes).max() / len(classes)

    assert commonest(**cause) > 0.6
    assert commonest() < 0.2


@pytest.mark.parametrize("method", [m.DIP, m.DIPCC, m.SIE, m.SIECC])
def test_only_a_far_gap_is_projected_away(method):
    Xs, Xt = np.random.default_rng(0).normal(size=(2, 80, 6))
    Xt += Xs.mean(axis=0) - Xt.mean(axis=0)
    y, typical = np.arange(80) % 2, np.sqrt(2 * 6)
    direction = np.array([3, 4, 0, 0, 0, 0]) / 5

    def basis(gap, **options):
        return method(**options).fit(Xs, y, X_target=Xt + gap * typical * direction).basis_

    np.testing.assert_array_equal(basis(0.2, dim=3), basis(0.2, dim=3, max_gap=None))
    for gap in (0.3, 30):
        far = basis(gap, dim=6)
        np.testing.assert_allclose(
            far @ far.T, np.eye(6) - np.outer(direction, direction), atol=1e-4
        )


def test_a_single_feature_is_kept_whatever_its_gap():
    X = np.arange(20.0)[:, None]
    assert np.ptp(m.DIP().fit(X, X_target=X + 100).transform(X)) == pytest.approx(19)


def test_whitening_makes_tcas_noise_as_loud_as_its_signal():
    y = np.arange(100) % 2
    Xs, Xt = np.random.default_rng(0).normal(0, 0.1, size=(2, 100, 30))
    Xs[:, 0], Xt[:, 0] = 2 * y - 1, 2 * y - 1

    def signal_share(whiten):
        Z = m.TCA(whiten=whiten).fit_transform(Xs, X_target=Xt)
        return np.sum(Z[y == 1].mean(axis=0) ** 2) / Z.var(axis=0).sum()

    assert signal_share(True) < 0.1
    assert signal_share(load_space("tca").default()["whiten"]) > 0.7  # 1 of 1.29 in the features
