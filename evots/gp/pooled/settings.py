"""Every number that steers the search, with its reason. docs/benchmarks.md has the ablations."""

from dataclasses import dataclass, replace

from evots.gp.pooled.budget import Budget


@dataclass(frozen=True)
class Settings:
    # What a user sets.
    n_equations: int | None = None
    population_size: int = 128
    generations: int = 80
    max_length: int = 15
    is_customised: bool = False
    threads: int = 1
    budget: Budget = Budget()  # noqa: RUF009  (it is frozen)

    # The front has a model with each of these numbers of features.
    sizes: tuple[int, ...] = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
    # With a limit on equations, this many features each keep the model as short as was asked.
    features_an_equation: int = 3
    # The default is the smallest model whose estimate is this near the best.
    tolerance: float = 0.004

    # A feature is worth its gain over its price. A pool costs 1, and a new signal this much more:
    signal_price: float = 0.3
    # That rises by 1 for so many features, up to `most_rise`: small models need their signals, and
    # large ones repeat them.
    price_rise: int = 32
    most_rise: float = 1.5
    length_price: float = 0.03  # for each name and operation on the page
    work_price: float = 0.0003  # for each instruction a sample
    budget_price: float = 25  # for all of a budget's flash, RAM or instructions
    window_price: float = 0.1  # a window or a threshold is one more thing to read
    # A unit of price is worth at least this share of the targets' variance in a swap.
    least_rate: float = 0.0
    # Unless it starts near a tone, a short search stacks up differences that happen to pass it.
    guesses_bands: bool = False
    pair_price: float = 0.6
    # Ridge's penalty, beside a feature's variance of 1. It favours features that stand alone.
    penalty: float = 0.04
    # Many real series can vouch for a contrast between features that are much alike.
    untaught_penalty: float = 0.012

    # The first, random generation is this many populations. It makes the teacher.
    first_generation: int = 24
    first_untaught: int = 6  # with no teacher to make, it only stocks the bank
    # Samples in all, above which fewer full-rate trees are bred, and slow ones take their place.
    affordable_samples: int = 800_000
    # The features that compete in a generation, beside the chosen; and how many may swap in.
    shortlist: int = 300
    swaps: int = 6
    # The unchosen features that may be parents, and the share of parents that are chosen ones.
    promising: int = 40
    chosen_parents: float = 0.65
    # New windows that each generation tries on the chosen signals, as a share of the population.
    further_windows: float = 1.2

    # With more series than this the labels are evidence enough, and there is no teacher.
    most_taught: int = 1200
    # Those of few classes vouch for few features: by default, at most these generations a class.
    generations_a_class: int = 20
    # Picking one feature by the labels can fit the noise of about this many series.
    series_a_feature: int = 50
    # Then the estimates come from a trial search with this share of the population.
    trial_effort: float = 0.4
    # Made-up series for the search, and fresh ones that show how well the result imitates.
    made_up: int = 640
    fresh: int = 256
    # So many times as many are made up, and those most like new real series are kept.
    surplus: float = 1.7
    # The search sees at most this many series and values. The readout sees all.
    most_series: int = 16_000
    most_values: int = 2**25
    # Series get levels that vary this share as much as the groups' do. More hides the classes.
    level_spread: float = 0.4
    # Their gains vary as the groups' do. Where classes differ less in gain than groups, little is
    # lost by ignoring it. So there they vary more: by this many times that ratio, up to a limit.
    gain_spread: float = 1.5
    most_gain_spread: float = 4
    # A feature's variance from group to group is added to its penalty, this many times over.
    wariness: float = 0.15

    # A series this long also gets slow signals, of about this many frames and bands a channel.
    slow_from: int = 192
    frames: int = 64
    bands: int = 24
    # Under a budget a shorter series gets frames of this many samples, whose pools take less work.
    brief_frame: int = 4

    # Turns the teacher's scores into probabilities.
    temperature: float = 0.1
    # The readout's penalty for 64 features. Fewer must carry larger weights, and overfit less.
    readout_penalty: float = 1e-3
    # New groups differ in ways that the known ones do not show, so there it is larger.
    grouped_penalty: float = 8e-3

    # How far the teacher's kernel departs from a linear one.
    curvature: float = 0.25
    # Pools of a part of the series are noisy, so they count for this much in the teacher.
    part_emphasis: float = 0.2
    # Pairs of pooled values that each model of the front is offered.
    pairs: int = 200

    def default_generations(self, n_series: int, n_classes: int) -> int:
        if n_series <= self.most_taught:
            return self.generations
        return min(self.generations, self.generations_a_class * n_classes)

    def for_a_plain_cause(self, n_series: float) -> "Settings | None":
        """A short search on the labels alone, if there are enough to vouch for a few features.

        Among thousands of features a teacher dilutes a lone cause, and its pupil learns the noise.
        Labels are noisy targets, so length and windows must earn much more.
        """
        sizes = self._plain_sizes(n_series)
        plain = replace(
            self, sizes=sizes, most_taught=0,
            generations=self.generations // 5, length_price=0.25, least_rate=0.07,
            window_price=0.3, pairs=0, untaught_penalty=self.penalty, guesses_bands=True,
        )  # fmt: skip
        return plain if sizes else None

    def allowance(self, n_features: int, n_series: float) -> float:
        """What a model may lose against the best. Naming a plain cause is worth one series more."""
        return self.tolerance + (n_features in self._plain_sizes(n_series)) / n_series

    def _plain_sizes(self, n_series: float) -> tuple[int, ...]:
        return tuple(size for size in self.sizes[:4] if size * self.series_a_feature <= n_series)

    def front_sizes(self, most: int | None = None) -> list[int]:
        """Up to `most` features."""
        asked = self.n_equations and self.features_an_equation * self.n_equations
        most = min(filter(None, (most, asked, self.sizes[-1])))
        return [*(size for size in self.sizes if size < most), most]
