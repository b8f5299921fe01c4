"""Every tuned number of the default model."""

from typing import Annotated

from pydantic import Field

from wearflow.records.base import Frozen

Share = Annotated[float, Field(ge=1e-3, le=1)]
Factor = Annotated[float, Field(ge=1e-3, le=1e3)]
Count = Annotated[int, Field(ge=1, le=4096)]


class Tuning(Frozen):
    """The default model's settings. A model stores those that it was trained with, and filters by them.

    A *life* is a typical training tool's, and the *grid* runs from no wear to the most that a model can say.
    """

    # Work
    load_power: Share = 0.5
    """An operation with four times the signal wears the tool four to this power times as fast."""
    rate_scatter: Factor = 0.4
    """Prior on the scatter of the log wear rate between tools that work alike."""
    condition_margin: Share = 0.25
    """How far past the training range of a condition its law is followed, as a share of that range."""
    mix_lives: Share = 0.15
    """How far back a tool's recent mix of operations reaches."""
    fastest_mix: Share = 0.2
    """The most weight that a settled mix gives one cut."""
    strange_conditions: Share = 0.05
    """A condition this share of its size past that margin is out of range."""

    # Counter and wear law
    counter_overrun: Share = 0.25
    """What the counter adds for each further longest life, as a share of its last wear."""
    law_floor: Share = 0.1
    """Added to wear before its logarithm, as a share of the mean wear, so that zero can be fitted."""
    law_powers: tuple[Factor, Factor] = (0.1, 2.0)
    level_scatter: Factor = 0.3
    """Prior on the scatter of the law's log level between tools."""

    # Chains
    least_spread: Factor = 0.2
    """The least standard deviation of the regimes' log rates."""
    straightening: Share = 0.1
    """A straight line's share in a fitted curve, so that none is flat where the data happened to be."""
    saturation: Share = 0.9
    """Above this share of the grid, the true wear may be higher than the model can say."""
    states: Annotated[int, Field(ge=2, le=1024)] = 96
    headroom: Annotated[float, Field(ge=1, le=10)] = 1.5
    """The top of the grid, over the highest training wear."""
    regimes: Count = 7
    """Wear rates for each shape of wear curve, from two standard deviations slow to two fast."""
    burstiness: Factor = 4.0
    """The variance of a chain's advance, in states, is 1 + this times its mean."""
    looks_a_life: Factor = 40.0
    """Neighbouring cuts share their errors, so a life counts as this many independent observations."""
    hindsight_lives: Factor = 0.5
    """Over how long the evidence for a regime fades."""
    tail: Factor = 4.0
    """Degrees of freedom of the Student t emissions."""

    # Health index
    reference_lives: Share = 0.05
    """The first cuts that make a tool's reference, kept within `reference_cuts`."""
    reference_cuts: tuple[Count, Count] = (2, 20)
    late_lives: Share = 0.2
    """A tool that is first seen after this much work is in mid-life, and its reference is worn too."""
    most_features: Count = 48
    least_explained: Share = 0.05
    """The share of the wear's variance that a feature must explain."""
    least_quality: Share = 0.1
    """Of the best feature's."""
    stray_signs: Share = 0.02
    """The share of an amplitude's values that may have the other sign."""
    fit_ceiling: Annotated[float, Field(gt=1)] = 1.1
    """A feature's quality is what it explains over this less its R². Nearer 1 favours the best more."""
    quality_power: Factor = 2.0
    """A feature's weight goes by this power of its quality."""
    duplicate_power: Count = 4
    """Two features share one vote by this power of their squared correlation."""
    response_smoothing: Share = 0.08
    """Of a feature's curve against wear, as a share of the range of wear."""
    index_noise: Factor = 2.2
    """The index's error on a new tool, over that on the training tools."""
    start_doubt: Share = 0.05
    """Prior on the error of a new tool's wear, as a share of the grid."""
    largest_head_start: Share = 0.3
    """The most that one feature's reference may say of a new tool's wear, as a share of the grid."""

    # A reference that is unlike the training tools', in natural logarithms outside their range
    familiar_level: Factor = 0.15
    """Up to this, levels are read as well as changes. At twice this, only changes are."""
    strange_level: Factor = 0.4
    """Past this, the estimate is out of range."""
    unreadable_level: Factor = 3.0
    """A feature this far off is not of the process that was trained on."""
    least_seen: Annotated[float, Field(ge=0, lt=0.5)] = 0.2
    """With less than this share of the index to go by, the model only counts."""

    # Trees
    trees: Count = 32
    leaf_cuts: Count = 2
    smoothing_lives: Share = 0.02
    """Trees see the features averaged over this long."""
    tree_noise: Factor = 0.07
    """Over the index's. A tree's errors last, so filtering them hard would only add lag."""
    law_in_trees: Annotated[float, Field(ge=0, le=1)] = 0.15
    """The share of the law's wear that trees take as given. They learn the rest."""
    trees_reach: Share = 0.5
    """Above this share of the highest training wear, trees gradually lose the right to lower the index."""

    # Weights and interval
    cuts_a_tool: Count = 60
    """How many of a training tool's cuts are fitted and scored, spread over its life."""
    most_folds: Count = 6
    looks_a_tool: Factor = 7.0
    """A tool's errors run together, so all its cuts count as this many independent ones."""
    trust_prior: Factor = 10.0
    """The prior density of the signals' weight goes by this power of it."""
    reading_prior: tuple[Factor, Factor, Factor] = (2.0, 1.2, 0.8)
    """Dirichlet prior on the shares of the index, the level trees and the change trees."""
    usual_width: Share = 0.145
    """Prior on the interval's half width, worth one tool."""
    few_tool_variance: Factor = 1.0
    """Few tools understate the variance of all, by this over their number squared."""
    two_tool_variance: Factor = 0.6
    """With two, each trial's model knew a single tool, and its errors overstate those of the whole model."""
    least_share: Share = 0.1
    """Signals with less weight are not said to count. A forecast gives the regimes at least this much."""
    untested_width: Share = 0.26
    """The half width when there is no tool to leave out."""
    error_floor: Share = 0.22
    """Errors go by the wear plus this share of the grid."""
    widening: Share = 0.25
    """Added to the interval out of range or with a feature lost, as it was not tested there."""
