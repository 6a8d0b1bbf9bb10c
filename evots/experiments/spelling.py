"""What to tell someone who misspelt a name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The end of an error message: the nearest of `choices`, or else all of them."""
    known = sorted(choices)
    longer = [choice for choice in known if len(word) > 3 and word.lower() in choice]
    if close := get_close_matches(word.lower(), known, n=1) or longer:
        return f"write {close[0]}, if that is what you meant."
    return f"{otherwise or 'choose from ' + ', '.join(known)}."
