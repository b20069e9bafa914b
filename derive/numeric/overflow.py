"""Equal forms that floats can compute: log(1 + e^800) is 800, and log(1 - σ(40)) is -40."""

from derive.notation.algebra import add, after_one_plus_exp, exponent_of, negate, terms_of
from derive.notation.numbers import literal
from derive.notation.tree import ONE, Add, Call, Div, E, Mul, Neg, Node, rewrite, strip_brackets


def stabilised(node: Node) -> Node:
    return rewrite(node, lambda part: _stable(strip_brackets(part)))


def _stable(node: Node) -> Node:
    match node:
        case Div(top, bottom) if (u := after_one_plus_exp(bottom)) is not None:
            if exponent_of(top) == u:
                return Call("sigmoid", (u,))
            share = Call("sigmoid", (negate(u),))
            return share if literal(top) == 1 else Mul((top, share))
        case Add((one, Neg(Call("sigmoid", (u,))))) if literal(one) == 1:
            return Call("sigmoid", (negate(u),))
        case Call("log" | "ln", (argument,)):
            return _logarithm(argument) or node
        case Call("log2" | "log10" as function, (argument,)) if natural := _logarithm(argument):
            return Mul((natural, Call(function, (E,))))
    return node


def _logarithm(argument: Node) -> Node | None:
    if isinstance(argument, Call) and argument.function == "sigmoid":
        return Neg(Call("softplus", (negate(argument.args[0]),)))
    if (u := after_one_plus_exp(argument)) is not None:
        return Call("softplus", (u,))
    if (
        isinstance(argument, Div)
        and (above := _logarithm(argument.top))
        and (below := _logarithm(argument.bottom))
    ):
        return add([above, Neg(below)])
    exponents = [
        Call("log", (ONE,)) if literal(term) == 1 else exponent_of(term) for term in terms_of(argument)
    ]
    if None in exponents or len(exponents) > 20:
        return None
    # log(e^a + e^b) = a + softplus(b - a), folded over the terms.
    total, *rest = filter(None, exponents)
    for exponent in rest:
        total = Add((total, Call("softplus", (Add((exponent, Neg(total))),))))
    return total
