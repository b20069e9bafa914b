"""The `domain` and `[descent]` keys."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from derive import limits
from derive.errors import InputError
from derive.notation.lexer import Vocabulary
from derive.notation.names import spelling
from derive.notation.parser import parse
from derive.notation.tree import INFINITY, Name, Neg, Relation, names_in
from derive.problem.formulas import quantity, read_quantity
from derive.problem.methods import METHODS
from derive.problem.model import Bounds, Descent, Quantity
from derive.problem.scope import declared_name
from derive.problem.source import Source
from derive.problem.spec import DescentSpec, Numeric, ProblemSpec, listed

DEFAULT_TOLERANCE = "1e-6"
_DOMAIN_HINT = 'Bound one variable by numbers: "x > 0" or "0 <= x <= 3".'


def read_domain(
    spec: ProblemSpec, variables: tuple[Name, ...], constants: Mapping[Name, Quantity]
) -> tuple[dict[Name, Bounds], tuple[Relation, ...]]:
    domain: dict[Name, Bounds] = {}
    conditions = []
    for text in listed(spec.domain):
        condition = parse(text, Vocabulary.of(*variables, *constants))
        if not isinstance(condition, Relation) or not set(condition.signs) <= set("<≤>≥"):
            raise InputError("this is not a bound", _DOMAIN_HINT, text=text)
        conditions.append(condition)
        for pair, sign in zip(pairwise(condition.sides), condition.signs, strict=True):
            lower, upper = pair if sign in "<≤" else pair[::-1]
            name, end = (lower, upper) if lower in variables else (upper, lower)
            if not isinstance(name, Name) or name not in variables or set(names_in(end)) & set(variables):
                raise InputError("this does not bound a single variable", _DOMAIN_HINT, text=text)
            if end != (INFINITY if name == lower else Neg(INFINITY)):
                if INFINITY in (end, getattr(end, "operand", None)):
                    raise InputError(f"no value of {spelling(name)} is in the domain", text=text)
                bound = quantity(end, constants)
                domain[name] = _narrowed(domain.get(name, Bounds()), bound, name == lower, sign in "<>")
    for name, bounds in domain.items():
        if bounds.low and bounds.high and (bounds.low.amount + bounds.high.amount) / 2 not in bounds:
            raise InputError(
                f"no value of {spelling(name)} is in the domain", "Check the direction of each bound."
            )
    return domain, tuple(conditions)


def _narrowed(bounds: Bounds, end: Quantity, upper: bool, strict: bool) -> Bounds:
    if upper:
        tighter = not bounds.high or (end.amount, not strict) < (bounds.high.amount, not bounds.high_open)
        return replace(bounds, high=end, high_open=strict) if tighter else bounds
    tighter = not bounds.low or (end.amount, strict) > (bounds.low.amount, bounds.low_open)
    return replace(bounds, low=end, low_open=strict) if tighter else bounds


def read_descents(
    spec: ProblemSpec, source: Source, constants: Mapping[Name, Quantity], has_data: bool
) -> tuple[Descent, ...]:
    if not spec.start:
        if spec.descent:
            hint = "Give each variable its first value above the first [table]: start = { z = 0 }"
            raise source.error("a descent needs a start", hint, "descent")
        return ()
    if len(spec.descent) > limits.RUNS:
        raise source.error(f"a problem may compare at most {limits.RUNS} runs", "", "descent")
    runs = spec.descent or [DescentSpec()]
    return tuple(
        _read_descent(run, position, source, constants, has_data) for position, run in enumerate(runs)
    )


def _read_descent(
    run: DescentSpec, position: int, source: Source, constants: Mapping[Name, Quantity], has_data: bool
) -> Descent:
    def refuse(key: str, message: str, hint: str = "") -> InputError:
        return source.error(message, hint, "descent", position, key)

    def number(key: str, value: Numeric) -> Quantity:
        with source.at("descent", position, key):
            return read_quantity(value, constants)

    def positive(key: str, value: Numeric | None, hint: str = "") -> Quantity | None:
        read = None if value is None else number(key, value)
        if read and read.amount <= 0:
            raise refuse(key, f"{key} must be greater than 0", hint)
        return read

    if run.rule and run.method:
        raise refuse("rule", "a run has either a method or a rule", "Remove one of them.")
    if run.batch and not has_data:
        raise refuse("batch", "batch needs data", "Remove it, or sum the objective over [data].")
    if run.shuffle is not None and not run.batch:
        raise refuse("shuffle", "shuffle needs batch", "Add the rows per update: batch = 2")
    if run.carry == "rounded" and (run.steps or 0) > limits.ROUNDED_STEPS:
        raise refuse("steps", f'steps may be at most {limits.ROUNDED_STEPS:,} with carry = "rounded"')
    if run.method and METHODS[run.method].has_costly_steps and (run.steps or 0) > limits.SEARCH_STEPS:
        raise refuse("steps", f"steps may be at most {limits.SEARCH_STEPS:,} for {run.method}")
    with source.at("descent", position, "rate_symbol"):
        rate_symbol = declared_name(run.rate_symbol)
    tolerance = DEFAULT_TOLERANCE if run.tolerance is None and run.steps is None else run.tolerance
    return Descent(
        spec=run,
        position=position,
        rate=positive("rate", run.rate, "To go uphill, set maximize = true."),
        tolerance=positive("tolerance", tolerance, "To run a fixed number of updates, give steps alone."),
        settings={key: number(key, value) for key, value in run.settings.items()},
        state={key: number(key, value) for key, value in run.state.items()},
        rate_symbol=rate_symbol,
    )
