"""Predictions by a saved model: `python -m raydax.predict`, and `load_model`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raydax.model.model import Model

__all__ = ["load_model"]


def load_model(out: str | Path, trusted: Sequence[str] = (), target: str | None = None) -> "Model":
    """Open a saved model.

    Parameters
    ----------
    out : str or Path
        A search's folder, or one that `AutoAdapter.save` wrote.
    trusted : sequence of str
        Types in the model whose code may run, such as "my_adapter.Halved". If the model needs any,
        the error names them. Trust only a model whose maker you know.
    target : str or None
        Whose model it is, where the search had several targets.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the model has yet to learn the labels that its folder holds, or if your own code in it
        has changed since it was fitted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from raydax import AutoAdapter
    >>> from raydax.predict import load_model
    >>> X, y = load_iris(return_X_y=True)
    >>> AutoAdapter("coral", trials=1).fit(X, y, X_target=X + 2).save("iris-model")
    >>> load_model("iris-model").predict(X[[0, 50, 100]] + 2)
    array([0, 1, 2])
    """
    from raydax.spec.locations import search_folder
    from raydax.store import model
    from raydax.store.targets import Targets
    from raydax.store.teaching import check_learnt

    folder = Targets(search_folder(Path(out))).chosen(target)
    loaded = model.load_model(folder, trusted)
    inside = folder.resolve().name == "model" and not (folder / "model").exists()
    check_learnt(folder.resolve().parent if inside else folder, loaded.ensemble.correction)
    return loaded
