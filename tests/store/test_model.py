import fractions

import pytest
import skops.io

from raydax.errors import InputError
from raydax.predict import load_model
from raydax.spec.space import built_in_methods
from raydax.store.model import save_model

FEATURES = ["leaf", "stem", "root", "soil"]


def fitted(method, plants):
    from raydax import AutoAdapter

    lab, field = plants
    return AutoAdapter(method, trials=1).fit(lab[FEATURES], lab.species, X_target=field).model_


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", built_in_methods())
def test_every_methods_model_is_saved_and_loaded_without_pickle(method, plants, tmp_path):
    model = fitted(method, plants)
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict_table(plants[1]).equals(model.predict_table(plants[1]))


def test_a_damaged_model_is_refused(plants, tmp_path):
    save_model(fitted("coral", plants), tmp_path)
    file = tmp_path / "model.skops"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path)


def test_a_type_that_is_no_estimator_must_be_trusted(plants, tmp_path):
    model = fitted("coral", plants)
    model.ensemble.pipelines_[0].note = fractions.Fraction
    save_model(model, tmp_path)
    assert "fractions.Fraction" in skops.io.get_untrusted_types(file=tmp_path / "model.skops")
    with pytest.raises(InputError, match=r"fractions\.Fraction.*--trust"):
        load_model(tmp_path)
    assert load_model(tmp_path, ["fractions.Fraction"]).method == "coral"
