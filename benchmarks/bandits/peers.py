"""The policies as one writes them in NumPy and scikit-learn."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF


class ShermanMorrison:
    """LinUCB with all arms scored in one product."""

    def __init__(self, n_arms, width, alpha):
        self.inverses = np.tile(np.eye(width), (n_arms, 1, 1))
        self.stacked = self.inverses.reshape(-1, width)
        self.targets, self.thetas = np.zeros((2, n_arms, width))
        self.alpha, self.shape = alpha, (n_arms, width)

    def select(self, x):
        variances = self.stacked.dot(x).reshape(self.shape).dot(x)
        return (self.thetas.dot(x) + self.alpha * np.sqrt(variances)).argmax()

    def update(self, arm, reward, x):
        inverse = self.inverses[arm]
        gain = inverse.dot(x)
        inverse -= gain[:, None] * (gain / (1 + gain.dot(x)))
        self.targets[arm] += reward * x
        self.thetas[arm] = inverse.dot(self.targets[arm])


class RankOneGP:
    """GP-UCB that appends one row of L^-1 K for each reward."""

    def __init__(self, points, length_scale, beta, n_steps):
        self.features = np.ascontiguousarray(points.T) / (length_scale * 2**0.5)
        self.norms = (self.features**2).sum(axis=0)
        self.rows, self.n_rows = np.empty((n_steps, len(points))), 0
        self.mean, self.variance, self.beta = np.zeros(len(points)), np.ones(len(points)), beta

    def select(self):
        return (self.mean + np.sqrt(self.beta * self.variance)).argmax()

    def update(self, arm, reward):
        past, row = self.rows[: self.n_rows], self.rows[self.n_rows]
        np.exp(
            (2 * self.features[:, arm]).dot(self.features) - self.norms - self.norms[arm], out=row
        )
        row -= past[:, arm].dot(past)
        scale = (row[arm] + 0.01) ** -0.5
        row *= scale
        self.mean += (reward - self.mean[arm]) * scale * row
        self.variance -= row * row
        self.n_rows += 1


class RefittedGP:
    def __init__(self, points, length_scale, beta):
        self.model = GaussianProcessRegressor(RBF(length_scale), alpha=0.01, optimizer=None)
        self.points, self.beta, self.seen, self.rewards = points, beta, [], []

    def rows(self, context):
        return self.points if context is None else np.c_[self.points, [context] * len(self.points)]

    def select(self, context=None):
        mean, std = self.model.predict(self.rows(context), return_std=True)
        return (mean + self.beta**0.5 * std).argmax()

    def update(self, arm, reward, context=None):
        self.seen.append(self.rows(context)[arm]), self.rewards.append(reward)
        self.model.fit(self.seen, self.rewards)
