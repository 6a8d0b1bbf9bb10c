"""The classifiers by the names that the command and problem files use."""

from collections.abc import Mapping, Sequence
from typing import Any

import evots
from evots.data.text import quote
from evots.experiments.packs import as_reference
from evots.experiments.scoring import class_counts
from evots.experiments.spelling import suggestion
from evots.language import Primitive

METHODS = {
    "equations": "EquationClassifier",
    "serial": "SerialGPClassifier",
    "shapelets": "FastShapeletClassifier",
}
# The setting with which each method weighs the classes equally.
_EQUAL_WEIGHTS = {
    "equations": {"class_weight": "balanced"},
    "serial": {"fitness": "balanced_accuracy"},
    "shapelets": {"class_weight": "balanced"},
}


def make_classifier(
    method: str, settings: Mapping[str, Any], primitives: Sequence[Primitive] = ()
) -> Any:
    """An unfitted classifier. A misspelt method or setting is refused with a suggestion."""
    known = parameters(method)
    if "primitives" in settings:
        raise ValueError(
            "primitives is not a setting: pass --primitives FILE or, in a problem file, list "
            "the files above [settings]."
        )
    given = {**settings, "primitives": list(primitives)} if primitives else settings
    for name in (name for name in given if name not in known):
        owners = [other for other in METHODS if name in parameters(other)]
        hint = f"it is for the method {' or '.join(owners)}." if owners else suggestion(name, known)
        raise ValueError(f"The method {method} has no setting {name!r}: {hint}")
    return getattr(evots, METHODS[method])(**with_functions(given))


def equal_weights(method: str, settings: Mapping[str, Any], y: Any) -> tuple[dict[str, str], str]:
    """The setting to add where a class is so rare that ignoring it would pay, and words for it.

    Both are empty if no class is, or if `settings` have their own say.
    """
    ranked = class_counts(y).most_common()
    (commonest, most), (rarest, fewest) = ranked[0], ranked[-1]
    if 10 * fewest >= most or _EQUAL_WEIGHTS[method].keys() & settings.keys():
        return {}, ""
    return _EQUAL_WEIGHTS[method], (
        f"The classes are weighed equally, since {quote(rarest)} is under a tenth of "
        f"{quote(commonest)}."
    )


def weighs_equally(method: str, settings: Mapping[str, Any]) -> bool:
    return all(settings.get(name) == value for name, value in _EQUAL_WEIGHTS[method].items())


def parameters(method: str) -> dict[str, Any]:
    """Its settings and their defaults."""
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}: {suggestion(method, METHODS)}")
    return dict(getattr(evots, METHODS[method])().get_params())


def with_functions(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With the function itself for each setting that names one in a file."""
    return {k: found.load() if (found := as_reference(v)) else v for k, v in settings.items()}
