from typing import Any

from pyminer.linear._classifier import LinearClassifier


class LinearSVM(LinearClassifier):
    """A linear support vector machine: minimise w.w / 2 + C * sum(max(0, 1 - y * (w.x + b))).

    The intercept b is not penalised. More than two classes are learned one against the rest.

    Parameters
    ----------
    C
        The weight of the loss. A smaller C gives smaller coefficients.
    solver
        "auto" takes "newton" where features are few, and otherwise "dual" (coordinate descent),
        which hands over to "batch" (quasi-Newton) if it is slow. "sgd" and "minibatch" are
        averaged stochastic gradient descent, which is quick to a rough answer.
    tol
        Stop once the objective is proved to be within this share of the optimum. None runs
        `max_epochs`.
    max_epochs
        The most passes of "dual", "sgd" and "minibatch", or steps of "newton" and "batch".
    batch_size
        The rows in each step of "minibatch".
    fit_intercept
        Whether to learn b, or to keep it at zero.
    class_weight
        {class: weight}, or "balanced" to make all classes count equally.
    n_jobs
        Threads to use. By default, all cores.
    random_state
        Seeds the order of the rows, and the sample for a warm start.

    Attributes
    ----------
    classes_ : array
        Sorted. Of two classes, the second is the positive one.
    coef_, intercept_ : arrays of the shapes (n_models, n_features) and (n_models,)
        There is one model for two classes, and otherwise one for each.
    objective_, lower_bound_ : float
        The optimum lies between them. Both are sums over the models.
    history_ : table (epoch, objective, lower_bound)
        The best values known after each epoch. `partial_fit` removes it and the two above.

    Examples
    --------
    >>> model = LinearSVM(tol=1e-6).fit([[0, 1], [1, 1], [3, 1], [4, 1]], ["no", "no", "yes", "yes"])
    >>> model.predict([[1.5, 1], [2.5, 1]]).tolist()
    ['no', 'yes']
    >>> round(model.objective_, 3)
    0.5
    """

    _logistic = False


class LogisticRegression(LinearClassifier):
    """Logistic regression: minimise w.w / 2 + C * sum(log(1 + exp(-y * (w.x + b)))).

    It has the parameters, solvers and attributes of `LinearSVM`, and gives probabilities too.

    Examples
    --------
    >>> model = LogisticRegression(tol=1e-9).fit([[0], [1], [3], [4]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[2], [1000]]).round(3)
    array([[0.5, 0.5],
           [0. , 1. ]])
    """

    _logistic = True

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probability for each of `classes_`."""
        return self._apply("probability", X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return their logarithms, which stay finite where a probability rounds to zero."""
        return self._apply("log_probability", X)
