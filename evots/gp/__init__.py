"""The DEAP plugin. Each operator works in anyone's own loop."""

from evots.gp.initialisation import full, grow, ramped_half_and_half
from evots.gp.nodes import Fitness, FitnessAndSize, Individual
from evots.gp.primitive_set import SignalSet
from evots.gp.selection import elite, lexicase, tournament
from evots.gp.serial.toolbox import deap_toolbox
from evots.gp.variation import (
    clone,
    crossover,
    depth,
    mutate,
    mutate_parameter,
    mutate_subtree,
    prune_and_plant,
)

__all__ = [
    "Fitness",
    "FitnessAndSize",
    "Individual",
    "SignalSet",
    "clone",
    "crossover",
    "deap_toolbox",
    "depth",
    "elite",
    "full",
    "grow",
    "lexicase",
    "mutate",
    "mutate_parameter",
    "mutate_subtree",
    "prune_and_plant",
    "ramped_half_and_half",
    "tournament",
]
