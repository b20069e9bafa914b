"""The models of a statistics course, on data of any scale: every step verifies, and SciPy agrees."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import expit, logsumexp

from derive.solve.search import find_minimum

LOG_LOSS = "-1/N * sum(y_i ln(p_i) + (1 - y_i) ln(1 - p_i))"
SCALES = [1e-3, 1, 100, 1e6]
ROWS = 12


def listed(**columns):
    return "data = { " + ", ".join(f"{name} = {column.tolist()}" for name, column in columns.items()) + " }"


def logistic(x, draw):
    y = draw.permutation(np.arange(ROWS) % 2)
    chance = draw.choice(["sigmoid(z_i)", "1/(1 + e^(-z_i))", "exp(z_i)/(1 + exp(z_i))"])
    typed = f"{LOG_LOSS}; where = {{ z_i = 'a x_i + b', p_i = '{chance}' }}; {listed(x=x, y=y)}"
    return typed, 2, lambda u, w: np.mean(np.logaddexp(0, w[0] * u + w[1]) - y * (w[0] * u + w[1]))


def poisson(x, draw):
    y = draw.poisson(8, ROWS)
    cost = draw.choice(["sum(m_i - y_i ln(m_i))", "-sum(ln(m_i^y_i exp(-m_i)))"])
    typed = f"{cost}; where = {{ m_i = 'exp(a x_i + b)' }}; {listed(x=x, y=y)}"
    return typed, 2, lambda u, w: np.sum(np.exp(w[0] * u + w[1]) - y * (w[0] * u + w[1]))


def softmax(x, draw):
    classes = np.eye(3, dtype=int)[:, draw.permutation(np.arange(ROWS) % 3)]
    where = (
        "S_i = 'exp(a x_i + b) + exp(c x_i + d) + 1', p_i = 'exp(a x_i + b)/S_i', q_i = 'exp(c x_i + d)/S_i'"
    )
    data = listed(x=x, u=classes[0], v=classes[1], w=classes[2])
    typed = f"-sum(u_i ln(p_i) + v_i ln(q_i) + w_i ln(1/S_i)); where = {{ {where} }}; {data}"

    def cost(u, w):
        scores = np.array([w[0] * u + w[1], w[2] * u + w[3], 0 * u])
        return np.sum(logsumexp(scores, axis=0) - (classes * scores).sum(axis=0))

    return typed, 4, cost


def sample(scale, seed):
    draw = np.random.default_rng([seed, SCALES.index(scale)])
    return np.array([float(f"{x:.4g}") for x in draw.uniform(0.2, 1, ROWS) * scale]), draw


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("model", [logistic, poisson, softmax])
def test_a_generalised_linear_model(model, scale, load, text):
    x, draw = sample(scale, 1)
    typed, size, cost = model(x, draw)
    problem = load(typed)
    solution = find_minimum(problem)
    assert problem.gradient.working and "global minimum" in text(problem, solution)
    fit = minimize(lambda w: cost(x / scale, w), np.zeros(size), tol=1e-12)
    assert float(solution.best[0].value.value.amount) == pytest.approx(fit.fun, rel=1e-8)


@pytest.mark.parametrize("scale", SCALES)
def test_a_gaussian_likelihood_gives_the_mean_and_deviation(scale, load):
    y, draw = sample(scale, 2)
    density = draw.choice(
        ["exp(-(y_i - m)^2/(2s^2))/sqrt(2 pi s^2)", "1/(s sqrt(2 pi)) * e^(-1/2 * ((y_i - m)/s)^2)"]
    )
    problem = load(
        f"l(m, s) = -sum(ln(q_i)); domain = ['s > 0']; where = {{ q_i = '{density}' }}; {listed(y=y)}"
    )
    assert problem.gradient.working
    assert find_minimum(problem).best[0].location == pytest.approx([y.mean(), y.std()], rel=1e-12)


@pytest.mark.parametrize("scale", SCALES)
def test_least_absolute_deviations(scale, load):
    (x, _), (y, _) = sample(scale, 3), sample(scale, 4)
    (best,) = find_minimum(load(f"sum(abs(y_i - a x_i - b)); {listed(x=x, y=y)}")).best
    rows = np.column_stack([x / scale, np.ones(ROWS), np.eye(ROWS), -np.eye(ROWS)])
    bounds = [(None, None)] * 2 + [(0, None)] * 2 * ROWS
    fit = linprog([0, 0] + [1] * 2 * ROWS, A_eq=rows, b_eq=y / scale, bounds=bounds)
    assert float(best.value.value.amount) == pytest.approx(fit.fun * scale, rel=1e-7)


def test_a_softmax_with_weights_for_every_class_has_a_plane_of_minimisers(load):
    scores = "; where = { S_i = 'exp(a x_i + b) + exp(c x_i + d)' }"
    cost = "-sum(y_i ln(exp(a x_i + b)/S_i) + (1 - y_i) ln(exp(c x_i + d)/S_i))"
    x, y = np.array([314, 488, 560, 583, 767, 879]), np.array([0, 1, 0, 0, 1, 1])
    solution = find_minimum(load(f"{cost}{scores}; {listed(x=x, y=y)}"))
    a, b, c, d = solution.best[0].location
    chances = expit((a - c) * x + b - d)
    assert solution.infinite
    assert [np.sum(chances - y), np.sum((chances - y) * x)] == pytest.approx([0, 0], abs=1e-9)


def test_the_gradient_of_many_features_verifies(load):
    draw, features = np.random.default_rng(5), range(1, 46)
    columns = {f"x{k}": draw.normal(0, 50, 4).round(1) for k in features}
    score = " + ".join(f"w{k} x{k}_i" for k in features)
    problem = load(
        f"{LOG_LOSS}; where = {{ p_i = 'sigmoid({score})' }}; {listed(y=np.arange(4) % 2, **columns)}"
    )
    assert len(problem.gradient.partials) == 45


def test_a_weight_that_is_zero_by_symmetry_is_zero_on_many_rows(load):
    half = np.random.default_rng(6).normal(size=1500).round(2)
    labels = (half + np.random.default_rng(7).normal(size=1500) > 0) * 1
    data = listed(x=np.concatenate([half, -half]), y=np.concatenate([labels, 1 - labels]))
    (best,) = find_minimum(load(f"{LOG_LOSS}; where = {{ p_i = 'sigmoid(a x_i + b)' }}; {data}")).best
    assert best.location[0] > 1 and best.location[1] == 0
