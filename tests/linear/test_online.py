import numpy as np
import pytest
from scipy import optimize, sparse

from pyminer.linear import LinearSVM, LogisticRegression, OnlineConvex
from tests.linear.problems import a9a, points

both_losses = pytest.mark.parametrize("kind", [LinearSVM, LogisticRegression])


@both_losses
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_cuts_of_a_stream_do_not_matter(kind, form):
    X, _ = points(300, 5)
    y, X = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)], form(X)
    whole, by_row = kind(class_weight={"a": 2}).partial_fit(X, y), kind(class_weight={"a": 2})
    for at in range(300):
        by_row.partial_fit(X[at : at + 1], y[at : at + 1], classes=["a", "b", "c"])
    assert np.array_equal(whole.coef_, by_row.coef_)
    assert np.array_equal(whole.intercept_, by_row.intercept_)
    assert whole.score(X, y) > 0.85


@both_losses
def test_one_pass_over_a9a(kind):
    assert kind().partial_fit(*a9a()).score(*a9a("a9a.t")) > 0.845


@both_losses
def test_unscaled_streams_and_going_on_after_fit(kind):
    X, y = points(6000, 4)
    X = X * [1, 1, 1e3, 1e6] + [50, 0, 0, 1e9]
    fitted = kind().fit(X[:5000], y[:5000])
    best = fitted.score(X, y)
    assert kind().partial_fit(X, y).score(X, y) > best - 0.01
    assert fitted.partial_fit(X[5000:5050], y[5000:5050]).score(X, y) > best - 0.01
    assert not hasattr(fitted, "objective_")


def test_a_bad_batch_changes_nothing():
    X, y = points(50, 2)
    model, untouched = LinearSVM().partial_fit(X, y), LinearSVM().partial_fit(X, y)
    for rows, labels, message in [
        ([[1.0, 2], [np.nan, 0]], [1, 1], "NaN in row 1"),
        ([[1.0, 2], [1e200, 0]], [1, 1], "overflow"),
        ([[1.0, 2], [3, 4]], [1, 7], "unknown class 7"),
        ([[1.0, 2, 3]], [1], "expecting 2 features"),
        ([[1.0, 2]], [1, 1], "inconsistent"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(np.array(rows), np.array(labels))
    assert np.array_equal(model.partial_fit(X, y).coef_, untouched.partial_fit(X, y).coef_)
    with pytest.raises(ValueError, match="classes="):
        LinearSVM().partial_fit(X[:1], y[:1])


@pytest.mark.parametrize("step", ["sqrt", "adagrad"])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("opponent", ["random", "contrary", "switching"])
def test_regret_stays_below_the_root_of_t(step, scale, opponent):
    """Linear losses are the worst case, and their best point in a ball is known."""
    random, radius = np.random.default_rng(0), 3
    learner, total, loss = OnlineConvex(4, radius=radius, step=step), np.zeros(4), 0
    for t in range(1, 401):
        bias = {"random": 0.3, "contrary": 5 * learner.coef_, "switching": 3 if t < 130 else -3}
        gradient = random.normal(size=4) + bias[opponent]
        gradient *= scale / np.linalg.norm(gradient)
        loss, total = loss + gradient @ learner.coef_, total + gradient
        learner.update(gradient)
        assert np.linalg.norm(learner.coef_) <= radius * (1 + 1e-12)
        assert loss + radius * np.linalg.norm(total) <= 1.5 * (2 * radius) * scale * np.sqrt(t)


@pytest.mark.parametrize("step", ["sqrt", "adagrad"])
def test_own_projection(step):
    def onto_half_space(point):
        return point - max(point.sum() - 1, 0) / 2

    learner = OnlineConvex(2, project=onto_half_space, step=step)
    assert learner.coef_.tolist() == [0, 0]
    for _ in range(500):
        learner.update([1, 10] * (learner.coef_ - [2, 1]))
    assert learner.coef_ == pytest.approx([2 / 11, 9 / 11], abs=0.01)


def test_adagrad_converges_to_the_optimum_on_the_ball():
    weights, centre = np.array([1, 30.0]), np.array([2, 0.5])
    learner = OnlineConvex(2, radius=1)
    for _ in range(500):
        learner.update(weights * (learner.coef_ - centre))
    shift = optimize.brentq(lambda s: np.linalg.norm(weights * centre / (weights + s)) - 1, 0, 99)
    assert learner.coef_ == pytest.approx(weights * centre / (weights + shift), abs=1e-3)


def test_plain_steps_and_bad_gradients():
    learner = OnlineConvex(1, step="sqrt", learning_rate=1).update([2]).update([1])
    with pytest.raises(ValueError, match="gradient holds NaN"):
        learner.update([np.nan])
    assert learner.coef_ == pytest.approx([-2 - 0.5**0.5])
    assert learner.average_ == pytest.approx([-1])
