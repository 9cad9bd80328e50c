"""Textbook versions, which share no code with the package."""

import random
import re
from itertools import combinations

import numpy as np
from scipy import sparse


def ascii_shingles(text, k, unit="word"):
    text = text.lower()
    words = re.findall("[a-z0-9]+" if unit == "word" else "[^\0- ]+", text)
    units = words if unit == "word" else " ".join(words)
    starts = range(max(len(units) - k + 1, bool(units)))
    return {(" " * (unit == "word")).join(units[at : at + k]) for at in starts}


def jaccard(a, b):
    return len(a & b) / len(a | b) if a and b else 0


def similar_pairs(sets, threshold):
    pairs = {(i, j): jaccard(sets[i], sets[j]) for i, j in combinations(range(len(sets)), 2)}
    return {pair: similarity for pair, similarity in pairs.items() if similarity >= threshold}


def similar_pairs_by_product(sets, threshold):
    """The same for many sets: a sparse product counts what each pair shares."""
    numbers = {}
    columns = [numbers.setdefault(token, len(numbers)) for tokens in sets for token in tokens]
    sizes = np.array([len(tokens) for tokens in sets])
    matrix = sparse.csr_array(
        (np.ones(len(columns), np.int32), columns, np.append(0, sizes.cumsum()))
    )
    transposed, pairs = matrix.T.tocsr(), {}
    for start in range(0, len(sets), 1000):
        shared = (matrix[start : start + 1000] @ transposed).tocoo()
        left, right = shared.row + start, shared.col
        similarity = shared.data / (sizes[left] + sizes[right] - shared.data)
        found = (left < right) & (similarity >= threshold)
        keys = zip(left[found].tolist(), right[found].tolist(), strict=True)
        pairs.update(zip(keys, similarity[found].tolist(), strict=True))
    return pairs


def keep_first(n, pairs):
    """The kept document of each."""
    leaders = list(range(n))
    for i, j in sorted(pairs):
        if leaders[i] == i and leaders[j] == j:
            leaders[j] = i
    return leaders


def levenshtein(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        above, row = row, [i + 1]
        for j, y in enumerate(b):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (x != y)))
    return row[-1]


def as_dict(table):
    left, right, value = (table[name].to_list() for name in table.columns)
    return dict(zip(zip(left, right, strict=True), value, strict=True))


def corpus(n, seed=0, length=40):
    """Texts of which about a third are an earlier one with up to two words changed."""
    draw = random.Random(seed)
    texts = []
    for _ in range(n):
        if texts and draw.random() < 0.35:
            words = draw.choice(texts).split()
            for _ in range(draw.randrange(3)):
                words[draw.randrange(len(words))] = f"w{draw.randrange(5000)}"
        else:
            words = [f"w{draw.randrange(5000)}" for _ in range(length)]
        texts.append(" ".join(words))
    return texts
