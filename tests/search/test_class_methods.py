"""`--methods module:Class`."""

import numpy as np
import pytest

from raydax import AutoAdapter
from raydax.errors import InputError
from raydax.methods import Adapter

X = np.random.default_rng(0).normal(size=(60, 3))
DATA = X, X[:, 0] > 0, X + 1


class Raised(Adapter):
    """`power` is also the scaler's."""

    search_space = {  # noqa: RUF012
        "power": [1, 3],
        "gain": {"low": 1.0, "high": 2.0, "when": {"power": 3}},
    }

    def __init__(self, power=7, gain=0.5):
        self.power, self.gain = power, gain

    def _fit(self, Xs, y, Xt):
        assert self.power in (1, 3)
        assert (self.gain >= 1) == (self.power == 3)

    def _transform(self, X, domain):
        return self.gain * X**self.power


class Misspelt(Raised):
    search_space = {"gian": [1, 2]}  # noqa: RUF012


class Reversed(Raised):
    search_space = {"gain": {"low": 2, "high": 1}}  # noqa: RUF012


def test_a_class_is_searched_over_its_own_space_and_the_learners_cost(search):
    trials = search(*DATA, methods=f"{__name__}:Raised,none", trials=16).trials
    own = trials[trials.method == "Raised"]
    assert list(own.state) == ["complete"] * 16
    assert set(own["adapter.power"]) == {1, 3}
    assert own.gain.nunique() > 1
    assert own.C.nunique() > 4


def test_a_class_may_be_given_itself_and_serves_quantities():
    model = AutoAdapter(Raised, task="regression", trials=1).fit(
        X, X.sum(axis=1), X_target=X[::2] * 1.01
    )
    assert model.members_[0]["adapter"] == f"{__name__}:Raised"
    assert model.score(X, X.sum(axis=1)) > 0.95


def test_a_class_that_predicts_is_the_learner(search):
    result = search(
        *DATA, methods="sklearn.naive_bayes:GaussianNB", trials=1, reference="GaussianNB"
    )
    assert result.model.ensemble.settings == [{"classifier": "sklearn.naive_bayes:GaussianNB"}]


@pytest.mark.parametrize(
    ("method", "remedy"),
    [
        ("Raised", "with its module, as in my_module:Raised"),
        ("quantiles.py", "as in quantiles:MyClass"),
        ("lib/quantiles.py:Raised", "Write it as quantiles:Raised"),
        (f"{__name__}:Absent", "cannot be imported"),
        (f"{__name__}:Misspelt", "unknown parameter 'gian'. Did you mean 'gain'"),
        (f"{__name__}:Reversed", "Reversed.search_space.*`low` below `high`"),
    ],
)
def test_a_slip_gets_its_remedy(search, method, remedy):
    with pytest.raises(InputError, match=remedy):
        search(*DATA, methods=method)
