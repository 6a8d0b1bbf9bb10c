"""A pattern such as `{label}/{}-{group}.txt`, which takes facts from a file's path."""

import re
from collections.abc import Sequence

from evots.data.text import quote

# A named field takes as little as it can, unless it has a plus; `{}` takes as much as it can.
_FIELDS = {
    "{}": ".*",
    **{f"{{{name}}}": f"(?P<{name}>[^/]+?)" for name in ("label", "group", "id")},
    **{f"{{{name}+}}": f"(?P<{name}>[^/]+)" for name in ("label", "group", "id")},
}
# Each further field multiplies the ways in which a path may fail to fit.
_MOST_FIELDS = 10


class Pattern:
    """`root` is the whole path of the folder, whose names a short path may borrow."""

    def __init__(self, text: str, root: str) -> None:
        self.text, self._root = text, root
        parts = re.split(r"(\{[^{}]*\})", re.sub(r"(\{\})+", "{}", text.replace("\\", "/")))
        named = [field.strip("{+}") for field in parts[1::2] if field != "{}"]
        if set(parts[1::2]) - set(_FIELDS) or len(set(named)) < len(named) or len(parts) == 1:
            raise ValueError(
                f"--names {quote(text)} is no pattern: use {{label}}, {{group}} and {{id}} at most "
                "once each, and {} for anything, as in '{label}/{}-{group}.txt'."
            )
        if len(parts[1::2]) > _MOST_FIELDS:
            raise ValueError(f"--names has over {_MOST_FIELDS} fields: one {{}} can take several.")
        self.depth = "".join(parts).count("/") + 1
        body = "".join(_FIELDS.get(part) or re.escape(part) for part in parts)
        # The suffix may be left out.
        self._regex = re.compile(body + r"(?:\.[A-Za-z]\w{0,6})?(?:\.gz)?", re.DOTALL)

    def facts(self, path: str, whole: str = "") -> dict[str, str] | None:
        """What `path` gives, or else its last parts.

        One that is too short borrows from the folders above, if `whole` has it under the root.
        """
        if whole and path.count("/") + 1 < self.depth:
            path = "/".join(f"{self._root}/{whole}".split("/")[-self.depth :])
        while not (found := self._regex.fullmatch(path)) and path.count("/") >= self.depth:
            path = path.partition("/")[2]
        return found.groupdict() if found else None

    def fitted_to(self, paths: Sequence[str]) -> "Pattern":
        """With `{label+}`, if labels such as brush_teeth hold the mark that ends them.

        Paths with one reading, such as walk_1, show what follows a label.
        """
        if not re.search(r"\{label\}[^/{]", self.text):
            return self
        greedy = Pattern(self.text.replace("{label}", "{label+}"), self._root)
        plain, odd, plain_shapes, odd_shapes = (set[str]() for _ in range(4))
        for path in paths:
            if (short := self.facts(path)) and (long := greedy.facts(path)):
                rest = path.rpartition("/")[2].partition(long["label"])[2]
                (plain if short == long else odd).add(short["label"])
                (plain_shapes if short == long else odd_shapes).add(shape(rest))
        return greedy if odd and not odd & plain and odd_shapes <= plain_shapes else self


def shape(text: str) -> str:
    """The marks between a name's words and numbers."""
    return re.sub(r"[^\W_]+", "a", text)
