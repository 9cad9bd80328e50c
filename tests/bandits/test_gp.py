import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern

import pyminer
from pyminer.bandits import GPUCB, ContextualGPUCB, simulate

KERNELS = [
    ({"kernel": "rbf", "length_scale": 0.4}, RBF(0.4)),
    ({"kernel": "linear"}, DotProduct(0, "fixed")),
    *(
        ({"kernel": "matern", "length_scale": 0.6, "nu": nu}, Matern(0.6, nu=nu))
        for nu in (0.5, 1.5, 2.5)
    ),
]
kernels = st.sampled_from(KERNELS)


def reference(kernel, seen, rewards, probes, noise=0.01):
    model = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(seen, rewards)
    return model.predict(probes, return_std=True)


def assert_close(ours, theirs, tolerance=1e-8):
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


def teach(policy, n_batched, *log):
    """A batch, single events, and another batch."""
    first, last = n_batched // 2, len(log[0]) - (n_batched - n_batched // 2)
    policy.fit(*(column[:first] for column in log))
    for event in zip(*(column[first:last] for column in log), strict=True):
        policy.update(*event)
    return policy.partial_fit(*(column[last:] for column in log))


@given(
    kernels,
    st.sampled_from([1, 5, 40, 300]),
    st.integers(1, 120),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_the_posterior_equals_scikit_learns(kernel, n_points, n_rewards, batched, seed):
    random = np.random.default_rng(seed)
    points = random.random((n_points, 3))
    arms, rewards = random.integers(n_points, size=n_rewards), random.normal(size=n_rewards)
    policy = teach(GPUCB(points, beta=3, **kernel[0]), int(batched * n_rewards), arms, rewards)
    mean, std = reference(kernel[1], points[arms], rewards, points)
    assert_close(policy.posterior(), (mean, std))
    assert_close(policy.scores(), mean + np.sqrt(3) * std)
    assert policy.scores()[policy.select()] == policy.scores().max()


@given(
    kernels,
    st.sampled_from([1, 6, 150]),
    st.sampled_from([1, 3, 99]),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_the_contextual_posterior_equals_a_direct_solve(
    kernel, n_points, n_contexts, batched, seed
):
    random = np.random.default_rng(seed)
    points, probe = random.random((n_points, 2)), random.random((1, 3))
    arms, rewards = random.integers(n_points, size=70), random.normal(size=70)
    contexts = random.choice(random.random((n_contexts, 3)), 70)
    policy = teach(ContextualGPUCB(points, **kernel[0]), int(batched * 70), arms, rewards, contexts)
    k = kernel[1]
    gram = k(points[arms]) * k(contexts) + 0.01 * np.eye(70)
    cross = k(points[arms], points) * k(contexts, probe)
    solved = np.linalg.solve(gram, cross)
    variance = k.diag(points) * k.diag(probe) - (cross * solved).sum(axis=0)
    assert_close(policy.posterior(probe[0]), (solved.T @ rewards, np.sqrt(variance)))


def test_the_contextual_rbf_is_scikit_learns_on_the_joined_features():
    random = np.random.default_rng(0)
    points, contexts = random.random((30, 1)), random.random((100, 1))
    arms, rewards = random.integers(30, size=100), random.normal(size=100)
    policy = ContextualGPUCB(points, length_scale=0.3, context_scale=2).fit(arms, rewards, contexts)
    seen, probes = np.c_[points[arms], contexts], np.c_[points, np.full(30, 0.5)]
    assert_close(policy.posterior(0.5), reference(RBF([0.3, 2]), seen, rewards, probes))


@pytest.mark.parametrize("kind", [GPUCB, ContextualGPUCB])
@pytest.mark.parametrize("n_points", [8, 21])
def test_candidates_come_and_go(kind, n_points):
    random = np.random.default_rng(0)
    points, arms = random.random((n_points + 2, 2)), random.integers(n_points, size=40).tolist()
    rewards = random.normal(size=43)
    policy = kind(points[:-2], length_scale=0.4).fit(arms, rewards[:40], np.zeros(40))
    assert policy.add_arm(points[-2]) == n_points
    policy.remove_arm(arms[0])  # its rewards still tell about its neighbours
    assert policy.add_arm(points[-1]) == n_points + 1
    policy = pickle.loads(pickle.dumps(policy))
    later = [n_points, policy.arms_[0], n_points + 1]
    policy.partial_fit(later, rewards[40:], np.zeros(3))
    assert policy.arms_ == [arm for arm in range(n_points + 2) if arm != arms[0]]
    expected = reference(RBF(0.4), points[arms + later], rewards, points[policy.arms_])
    assert_close(policy.posterior([0]), expected)
    with pytest.raises(ValueError, match="2 features"):
        policy.add_arm([1, 2, 3])


@pytest.mark.parametrize("kind", [GPUCB, ContextualGPUCB])
def test_repeats_keep_the_state_small_and_exact(kind):
    points = np.linspace(0, 1, 12)[:, None]
    policy, n = kind(points, length_scale=0.3, beta=1e4, random_state=0), 200_000
    run = simulate(policy, np.sin(6 * points[:, 0]) / 20, n, contexts=np.zeros(n), noise=0.01)
    assert len(pickle.dumps(run.policy)) < 8000
    expected = reference(RBF(0.3), points, run.policy.means_, points, 0.01 / run.pulls)
    assert_close(run.policy.posterior([0]), expected)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_equal_candidates_and_next_to_no_noise(kernel):
    points = np.repeat(np.linspace(0, 1, 50), 2)
    policy = GPUCB(points, kernel=kernel, noise=1e-10, random_state=0)
    for arm in np.random.default_rng(0).integers(100, size=3000):
        policy.update(arm, points[arm])
    assert_close(policy.posterior(), (points, np.zeros(100)), 1e-4)


def test_a_long_run_on_many_candidates_is_exact_and_resumes_bit_for_bit():
    points = np.random.default_rng(0).random((1500, 5))
    values = np.sin(7 * points).mean(axis=1)
    policy, arms = GPUCB(points, length_scale=0.3, random_state=0), []
    for step in range(90):
        arms.append(policy.select() if step % 20 or not arms else arms[3])
        resumed = pickle.loads(pickle.dumps(policy))
        policy.update(arms[-1], values[arms[-1]]), resumed.update(arms[-1], values[arms[-1]])
        assert (policy.scores() == resumed.scores()).all()
    assert_close(policy.posterior(), reference(RBF(0.3), points[arms], values[arms], points))


def test_beta_grows_as_log_t():
    policy = GPUCB([0, 100]).fit([0] * 9, [0] * 9)
    assert policy.scores()[1] ** 2 == pytest.approx(2 * np.log(2 * 10**2 * np.pi**2 / 0.6))


def test_max_points_bounds_the_state_and_costs_little():
    random = np.random.default_rng(0)
    points, contexts = np.linspace(0, 1, 5), random.random(1500)
    means = -4 * (points - contexts[:, None]) ** 2

    def run(max_points):
        policy = ContextualGPUCB(points, length_scale=0.5, max_points=max_points, random_state=0)
        return simulate(policy, means, 1500, contexts=contexts, noise=0.01)

    bounded, exact = run(200), run(None)
    assert len(pickle.dumps(bounded.policy)) < 8 * 230**2
    assert bounded.regret[-1] < 2 * exact.regret[-1] < 0.05 * (means.max(1) - means.mean(1)).sum()


@pytest.mark.parametrize("kind", [GPUCB, ContextualGPUCB])
def test_running_out_of_memory_loses_nothing(kind):
    with pyminer.config_context(memory_limit="200kB"):
        policy = kind(np.arange(2000.0))
        policy.update(0, 1, [0])
        before = policy.scores([0])
        with pytest.raises(MemoryError, match="memory_limit"):
            policy.partial_fit(range(2000), np.ones(2000), np.zeros(2000))
    assert (policy.scores([0]) == before).all()


@pytest.mark.parametrize("kind", [GPUCB, ContextualGPUCB])
def test_a_linear_kernel_refuses_features_that_rounding_would_spoil(kind):
    prices, log = np.linspace(1e6, 2e6, 300), (range(300), np.linspace(1, 2, 300), np.ones(300))
    policy = kind(prices, kernel="linear")
    for call in (lambda: policy.partial_fit(*log), lambda: policy.update(0, 1, [1])):
        with pytest.raises(ValueError, match="too large for the linear kernel"):
            call()
    assert policy.counts_.sum() == 0
    policy = kind(prices / 200, kernel="linear").fit(*log)
    np.testing.assert_allclose(policy.posterior([1])[0], log[1], atol=1e-4)
