"""The table of methods. Each is a direction, a step length and a projection.

Formulas are in the rule language of `descend/rules.py`, where `newton(g)` also solves H d = g.
`∓` is `-` when minimising and `+` when maximising.

Other code asks a row for its properties, and never tests its name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Setting(NamedTuple):
    """A key of `[descent]` that belongs to a method, such as `beta`. It is never negative."""

    default: str
    may_be_zero: bool = True
    below_one: bool = True


class Convention(NamedTuple):
    """Another course's form of a method, or a usual slip in it, which the checker replays to name it.

    `key` names its sentence under `[check.slip]` in the wording.
    """

    key: str
    lines: tuple[str, ...]
    is_slip: bool = False


@dataclass(frozen=True)
class Direction:
    """Which way to move. Momentum's `formula` is `v`, after the one line `v = beta*v + g`.

    A name that the lines read before they assign it is state, and starts at 0.
    """

    formula: str
    lines: tuple[str, ...] = ()
    settings: Mapping[str, Setting] = field(default_factory=dict)
    sign: Literal["∓", "-"] = "∓"
    """The sign before the step. Newton's direction leads to a maximum as it does to a minimum."""
    scaling: Literal["none", "adaptive", "curvature", "unknown"] = "none"
    """What the gradient is divided by: nothing, its own past sizes, or the Hessian."""
    may_hover: bool = False
    """Whether its steps can grow again beside a minimum, however close it has come."""
    state_aliases: str = ""
    """Other names that people give to its state."""


@dataclass(frozen=True)
class StepLength:
    """How far to move: a fixed `rate`, or the one that a line search finds along the direction."""

    rate: str = "0.1"
    search: Literal["exact", "backtracking"] | None = None
    settings: Mapping[str, Setting] = field(default_factory=dict)


FIXED_RATE = StepLength()
EXACT_SEARCH = StepLength(search="exact")
ARMIJO_BACKTRACKING = StepLength(
    "1",
    "backtracking",
    {"shrink": Setting("0.5", may_be_zero=False), "c": Setting("1e-4", may_be_zero=False)},
)
IDENTITY = "{point}"


@dataclass(frozen=True)
class DescentMethod:
    """One row of the table. `DescentMethod(Direction("g"))` has the one line `x = x ∓ rate*g`."""

    direction: Direction
    step_length: StepLength = FIXED_RATE
    projection: str = IDENTITY
    """The new `x`, as a formula in the `{point}` that the step reaches."""
    conventions: tuple[Convention, ...] = ()
    keyword: str = ""
    """The word by which a person's working refers to it, if that is not its name."""
    has_proper_name: bool = False
    """Whether that word can mean nothing else, so that it marks a remark on this method in any working."""

    @property
    def settings(self) -> dict[str, Setting]:
        return {**self.direction.settings, **self.step_length.settings}

    @property
    def searched_name(self) -> str:
        """What a line search moves along. It needs a name, so a direction that has none is called d."""
        return self.direction.formula if self.direction.formula.isidentifier() else "d"

    @property
    def lines(self) -> list[str]:
        """The update rule."""
        lines, along = list(self.direction.lines), self.direction.formula
        if self.step_length.search and along != self.searched_name:
            lines.append(f"{self.searched_name} = {along}")
            along = self.searched_name
        step = f"rate*{along}" if along.isidentifier() else f"rate*({along})"
        return [*lines, "x = " + self.projection.format(point=f"x {self.direction.sign} {step}")]

    @property
    def is_plain(self) -> bool:
        """Whether it is gradient descent at a fixed rate."""
        return self.direction == GRADIENT and not self.step_length.search and self.projection == IDENTITY

    @property
    def has_costly_steps(self) -> bool:
        return bool(self.step_length.search) or self.direction.scaling == "curvature"


GRADIENT = Direction("g")
_VELOCITY_ALIASES = "m u vel velocities"

DEFAULT_METHOD = "gd"
METHODS = {
    "gd": DescentMethod(GRADIENT, keyword="descent"),
    "momentum": DescentMethod(
        Direction("v", ("v = beta*v + g",), {"beta": Setting("0.9")}, state_aliases=_VELOCITY_ALIASES),
        conventions=(
            Convention("averaged", ("v = beta*v + (1 - beta)*g", "x = x ∓ rate*v")),
            Convention("velocity", ("v = beta*v ∓ rate*g", "x = x + v")),
            Convention("rate-inside", ("v = beta*v + rate*g", "x = x ∓ v")),
            Convention("look-ahead", ("v = beta*v + grad(x ∓ rate*beta*v)", "x = x ∓ rate*v")),
            Convention("momentum-omitted", ("v = 0*v + g", "x = x ∓ rate*v"), is_slip=True),
        ),
    ),
    "nesterov": DescentMethod(
        Direction(
            "v",
            ("v = beta*v + grad(x ∓ rate*beta*v)",),
            {"beta": Setting("0.9")},
            state_aliases=_VELOCITY_ALIASES,
        ),
        conventions=(
            Convention("velocity", ("v = beta*v ∓ rate*grad(x + beta*v)", "x = x + v")),
            Convention("rate-inside", ("v = beta*v + rate*grad(x ∓ beta*v)", "x = x ∓ v")),
            Convention("pytorch", ("v = beta*v + g", "x = x ∓ rate*(g + beta*v)")),
            Convention("look-ahead-omitted", ("v = beta*v + g", "x = x ∓ rate*v"), is_slip=True),
        ),
        has_proper_name=True,
    ),
    "adagrad": DescentMethod(
        Direction(
            "g/(sqrt(s) + eps)",
            ("s = s + g^2",),
            {"eps": Setting("1e-10", below_one=False)},
            scaling="adaptive",
        ),
        conventions=(
            Convention("eps-inside", ("s = s + g^2", "x = x ∓ rate*g/sqrt(s + eps)")),
            Convention("root-omitted", ("s = s + g^2", "x = x ∓ rate*g/(s + eps)"), is_slip=True),
        ),
        has_proper_name=True,
    ),
    "rmsprop": DescentMethod(
        Direction(
            "g/(sqrt(v) + eps)",
            ("v = beta*v + (1 - beta)*g^2",),
            {"beta": Setting("0.99"), "eps": Setting("1e-8", below_one=False)},
            scaling="adaptive",
            may_hover=True,
            state_aliases="r G cache Sdw",
        ),
        conventions=(
            Convention("eps-inside", ("v = beta*v + (1 - beta)*g^2", "x = x ∓ rate*g/sqrt(v + eps)")),
            Convention(
                "root-omitted", ("v = beta*v + (1 - beta)*g^2", "x = x ∓ rate*g/(v + eps)"), is_slip=True
            ),
        ),
        has_proper_name=True,
    ),
    "adam": DescentMethod(
        Direction(
            "m_hat/(sqrt(v_hat) + eps)",
            (
                "m = beta1*m + (1 - beta1)*g",
                "v = beta2*v + (1 - beta2)*g^2",
                "m_hat = m/(1 - beta1^t)",
                "v_hat = v/(1 - beta2^t)",
            ),
            {"beta1": Setting("0.9"), "beta2": Setting("0.999"), "eps": Setting("1e-8", below_one=False)},
            scaling="adaptive",
            may_hover=True,
        ),
        has_proper_name=True,
    ),
    "newton": DescentMethod(
        Direction("d", ("d = newton(g)",), sign="-", scaling="curvature"),
        StepLength(rate="1"),
        has_proper_name=True,
    ),
    "exact-line-search": DescentMethod(GRADIENT, EXACT_SEARCH, keyword="exact"),
    "backtracking": DescentMethod(GRADIENT, ARMIJO_BACKTRACKING),
}

OWN_RULE = DescentMethod(Direction("", scaling="unknown", may_hover=True), keyword="descent")
"""What may be assumed of a course's own `rule`, which gives its lines itself."""
