"""The classifiers by the names that the command and problem files use."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import evots
from evots.data.text import quote
from evots.experiments.scoring import class_counts
from evots.experiments.spelling import suggestion
from evots.language import Primitive, load_pack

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
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}: {suggestion(method, METHODS)}")
    if "primitives" in settings:
        raise ValueError(
            "primitives is not a setting: pass --primitives FILE or, in a problem file, list "
            "the files above [settings]."
        )
    given = {**settings, "primitives": list(primitives)} if primitives else settings
    known = _parameters(method)
    for name in (name for name in given if name not in known):
        owners = [other for other in METHODS if name in _parameters(other)]
        hint = f"it is for the method {' or '.join(owners)}." if owners else suggestion(name, known)
        raise ValueError(f"The method {method} has no setting {name!r}: {hint}")
    return getattr(evots, METHODS[method])(**given)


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


def _parameters(method: str) -> list[str]:
    return list(getattr(evots, METHODS[method])().get_params())


def load_packs(paths: Iterable[str | Path]) -> list[Primitive]:
    """The primitives of some packs. Whatever a pack raises becomes one line that says where."""
    primitives = []
    for path in dict.fromkeys(Path(path).expanduser() for path in paths):
        try:
            primitives += load_pack(path)
        except SyntaxError as error:
            raise ValueError(f"{path}, line {error.lineno}: {error.msg}.") from error
        except Exception as error:
            frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            if not lines:
                raise
            raise ValueError(
                f"{path}, line {lines[-1]}: {type(error).__name__}: {error}"
            ) from error
    return primitives
