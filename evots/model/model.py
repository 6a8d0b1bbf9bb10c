"""`Model`: a fitted classifier that stands without the search that found it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset
from evots.data.layout import Layout
from evots.data.series import SeriesSet
from evots.data.track import Track, with_sample_labels
from evots.engine.batch import Singles
from evots.engine.jit import count_threads
from evots.language.costs import Cost, cost
from evots.language.definition import Definition
from evots.language.events import EventRule
from evots.language.schedule import Pace
from evots.model.compiled import Compiled, Outputs
from evots.model.decisions import UNKNOWN, Decision, complain, decisions
from evots.model.event_scores import EventScore, Matched
from evots.model.events import Event, EventStream, Follower, Margins, Scan
from evots.model.exporting import exported, pace_of
from evots.model.inputs import recordings_for, series_for
from evots.model.interpreted import signals_of
from evots.model.sliding import Slider
from evots.model.stream import Stream, WindowedStream

if TYPE_CHECKING:
    from evots.model.explaining import Explanation


class Model:
    """Equations over a stream, and a readout. `layout` says how its training file was read."""

    def __init__(self, definition: Definition, layout: Layout | None = None) -> None:
        self.definition = definition
        self.layout = layout or Layout()

    @cached_property
    def classes_(self) -> NDArray[Any]:
        labels = self.definition.readout.labels
        is_mixed = len({type(label) for label in labels}) > 1
        return np.array(labels, dtype=object if is_mixed else None)

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.definition.channels)

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(channel.unit for channel in self.definition.channels)

    @property
    def rate(self) -> float | None:
        return self.definition.rate

    @property
    def pace(self) -> Pace:
        return pace_of(self.definition, self.layout)

    def cost(self, target: str = "cortex-m4f") -> Cost:
        """An estimate of the C export's `flash`, `ram` and `instructions` a sample.

        The target is "cortex-m4f", or "cortex-m0" or "avr", which run the "c-fixed" export.
        """
        return cost(self.definition, target, self.pace)

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self.definition)

    def decide(self, X: Any, n_jobs: int = 1) -> list[Decision]:
        """For each series its label or, if it cannot be judged, None and the reason."""
        self._check_classifies()
        series = self._checked(X)
        return self._decisions(X, series, self._compiled.judge(series, count_threads(n_jobs)))

    def _decisions(self, X: Any, series: SeriesSet, found: Outputs) -> list[Decision]:
        starts, stops = np.zeros_like(series.lengths), series.lengths
        if isinstance(X, Dataset) and X.spans is not None:
            starts, stops = X.spans.starts, X.spans.stops
        return decisions(starts, stops, self.classes_[found.classes], found.reasons)

    def explain(self, X: Any, count: int = 3, n_jobs: int = 1) -> list["Explanation"]:
        """For each series, or each of a detector's events, up to `count` features that decided."""
        from evots.model.explaining import Explainer

        explainer = Explainer(self.definition, count)
        if self.definition.events:
            scan = X if isinstance(X, Scan) else self.scan(X, n_jobs)
            return explainer.of_events(scan, lambda windows: self.transform(windows, n_jobs))
        series = self._checked(X)
        found = self._compiled.judge(series, count_threads(n_jobs), with_values=True)
        return explainer.of_series(self._decisions(X, series, found), found.values, found.scores)

    def decide_index(self, X: Any, n_jobs: int = 1) -> NDArray[np.intp]:
        """The position in `classes_` of each label that `decide` gives, or -1 for none."""
        self._check_classifies()
        found = self._compiled.judge(self._checked(X), count_threads(n_jobs))
        found.classes[list(found.reasons)] = UNKNOWN
        return found.classes

    def predict(self, X: Any, n_jobs: int = 1) -> NDArray[Any]:
        """A label for every series. It warns if some cannot be judged, and raises if most."""
        labels: NDArray[Any] = self.classes_[self.predict_index(X, n_jobs)]
        return labels

    def predict_index(self, X: Any, n_jobs: int = 1) -> NDArray[np.intp]:
        """The position in `classes_` of each series' label."""
        return self.answers(X, n_jobs).classes

    def predict_proba(self, X: Any, n_jobs: int = 1) -> NDArray[np.float64]:
        """`(series, class)` probabilities."""
        return self.definition.readout.probabilities(self.answers(X, n_jobs).scores)

    def score(self, X: Any, y: Any, n_jobs: int = 1) -> float:
        """The share of series that get the label in `y`."""
        predicted = self.predict(X, n_jobs)
        if np.shape(y) != predicted.shape:
            raise ValueError(f"There are {len(predicted)} series but {np.size(y)} labels.")
        expected = np.asarray(y)
        if {isinstance(label, str) for label in expected.tolist()}.isdisjoint(
            isinstance(label, str) for label in self.definition.readout.labels
        ):
            raise ValueError(
                f"y has labels like {expected.tolist()[0]!r}, but the model's are like "
                f"{self.definition.readout.labels[0]!r}: convert y, as text never equals a number."
            )
        return float(np.mean(predicted == expected))

    def events(self, X: Any, n_jobs: int = 1) -> list[Event]:
        """The events in files, a DataFrame, whole recordings, a signal or a list of signals.

        One whose label is None begins a stretch that cannot be judged, and has the reason.
        """
        return self.scan(X, n_jobs).events()

    def score_events(self, X: Any, y: Any = None, n_jobs: int = 1) -> EventScore:
        """How `events` compare with the data's own, or with `y`, a label for each sample."""
        data = recordings_for(self.definition, self.layout, X, scoring=y is None)
        data = data if y is None else replace(data, annotations=with_sample_labels(data, y))
        return Matched.of(self.scan(data, n_jobs), data).score()

    def scan(self, X: Any, n_jobs: int = 1) -> Scan:
        """The margin of every window in what `events` takes."""
        rule, window, step = self._detecting()
        data = recordings_for(self.definition, self.layout, X, scoring=False)
        track = Track.of(list(data.X), window, step)
        windows = self.slider(window, step).along(track, count_threads(n_jobs))
        found = self.margins(windows, n_jobs)
        return Scan(
            track,
            Follower(rule).push(found, track.is_first),
            rule,
            self.classes_,
            self.rate or data.rate,
            windows,
        )

    def margins(self, windows: Any, n_jobs: int = 1) -> Margins:
        """How far each window's best class of event beats the background, before any level."""
        found = self._compiled.judge(self._checked(windows), count_threads(n_jobs))
        return Margins.of(found.scores, found.reasons)

    @property
    def delay(self) -> int:
        """The samples from an event's time to its report."""
        rule, window, step = self._detecting()
        return rule.delay(window, step)

    def _detecting(self) -> tuple[EventRule, int, int]:
        rule, window = self.definition.events, self.layout.window
        if rule is None or window is None:
            raise ValueError("This model classifies series: for events, fit an EventDetector.")
        return rule, window, self.layout.step or window

    def _check_classifies(self) -> None:
        if self.definition.events:
            raise ValueError("This model finds events: call events(X), or score_events(X).")

    def scores(self, X: Any, n_jobs: int = 1) -> Singles:
        """`(series, class)` scores, of which the greatest wins."""
        return self._compiled.outputs(self._checked(X), count_threads(n_jobs))[1]

    def transform(self, X: Any, n_jobs: int = 1) -> Singles:
        """`(series, feature)`: each equation's pooled or last value."""
        return self._compiled.outputs(self._checked(X), count_threads(n_jobs))[0]

    def signals(self, X: Any, name: str) -> list[Singles]:
        """The equation called `name` at every sample of each series, or frame if it is slow."""
        names = [equation.name for equation in self.definition.equations]
        if name not in names:
            raise ValueError(f"The model has no equation {name!r}. It has {', '.join(names)}.")
        return signals_of(self.definition, name, self._checked(X))

    def simplify(self, X: Any, n_jobs: int = 1) -> "Model":
        """The shortest form of this model that gives every series in `X` the same label."""
        from evots.model.verify import simplified

        # Each form must go through a recording for itself, if it runs on.
        series = X if isinstance(X, Dataset) else self._checked(X)
        found = simplified(self.definition, series, count_threads(n_jobs), cheap=False)
        return Model(found.definition, self.layout)

    def stream(
        self, window: int | None = None, step: int | None = None
    ) -> Stream | WindowedStream | EventStream:
        """Take samples as they come.

        With a `window`, decide on that many samples once every `step`. A model that was fitted
        on windows of a recording uses its own by default. One that finds events gives those.
        """
        if self.definition.events:
            rule, *own = self._detecting()
            if [window or own[0], step or own[1]] != own:
                raise ValueError("An event model keeps its own window and step: leave them out.")
            slider = self.slider(*own)
            return EventStream(self.margins, rule, self.classes_, self.definition.channels, slider)
        if window is None:
            window, step = self.layout.window, self.layout.step if step is None else step
        if window is not None:
            step = window if step is None else step
            slider = self.slider(window, step)
            return WindowedStream(self._compiled, self.classes_, self.definition.channels, slider)
        if step is not None:
            raise ValueError("A step needs a window: give both.")
        return Stream(self._compiled, self.classes_, self.definition.channels)

    def slider(self, window: int, step: int) -> Slider:
        return Slider(self.definition, window, step)

    # These are imported on use, so that loading a model to predict stays quick.

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, atomically."""
        from evots.model import file

        file.save(path, self.definition, self.layout)

    def export(self, to: str = "text", name: str = "model") -> str:
        """The model as "text", "latex", "python", "c" or "c-fixed". `name` prefixes C's names."""
        return exported(self.definition, self.layout, to, name)

    def to_sympy(self) -> list[Any]:
        """The equations, features and scores as sympy equations."""
        from evots.export.sympy.equations import to_sympy

        return to_sympy(self.definition)

    def compile(self) -> Callable[..., int]:
        """A numba function from one series to its position in `classes_`, or -1 for none."""
        from evots.engine.straight.functions import class_function

        return class_function(self.definition)

    def __str__(self) -> str:
        return self.export("text")

    def __repr__(self) -> str:
        return f"<Model: {len(self.definition.features)} features, {len(self.classes_)} classes>"

    def _repr_latex_(self) -> str:
        """How a notebook displays the model."""
        from evots.export.prose.latex import notebook_latex

        return notebook_latex(self.definition)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the model file's text, which later versions read and which has no deep nesting.
        from evots.model import file

        return _from_text, (file.dumps(self.definition, self.layout),)

    def answers(self, X: Any, n_jobs: int = 1, with_values: bool = False) -> Outputs:
        """For every series, after a warning if some cannot be judged, or an error if most."""
        self._check_classifies()
        found = self._compiled.judge(self._checked(X), count_threads(n_jobs), with_values)
        complain(found.reasons, len(found.classes))
        return found

    def _checked(self, X: Any) -> SeriesSet:
        return series_for(self.definition, self.layout, X)


def _from_text(text: Any) -> Model:
    from evots.model import file

    return Model(*file.loads(text))


def load_model(path: str | Path) -> Model:
    """Read a model file. No code in it is run."""
    from evots.model import file

    return Model(*file.load(path))
