"""How well results match the labels that come with the public graphs."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from tests.support import data_path


def groups_of(name):
    """A 0/1 matrix of the sorted nodes by their groups."""
    lines = data_path(f"graphs/{name}-labels.txt").read_text().splitlines()
    rows = sorted([int(cell) for cell in line.split()] for line in lines if line[:1].isdecimal())
    return MultiLabelBinarizer().fit_transform(row[1:] for row in rows)


def classifier_f1(vectors, groups, share=0.5, n_splits=3):
    """Micro and macro F1 as in DeepWalk: each node is given as many groups as it really has."""
    found = []
    for seed in range(n_splits):
        order = np.random.default_rng(seed).permutation(len(vectors))
        train, test = np.split(order, [int(share * len(order))])
        model = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(
            vectors[train], groups[train]
        )
        ranks = (-model.predict_proba(vectors[test])).argsort().argsort()
        chosen = ranks < groups[test].sum(axis=1, keepdims=True)
        found.append(
            [f1_score(groups[test], chosen, average=a, zero_division=0) for a in ("micro", "macro")]
        )
    return np.mean(found, axis=0)


def set_f1(found, members):
    return 2 * len(np.intersect1d(found, members)) / (len(found) + len(members))


def departments():
    """The members of the 28 departments of email-Eu-core that have ten or more."""
    everyone = map(np.flatnonzero, groups_of("email-Eu-core-department").T)
    return [members for members in everyone if len(members) >= 10]
