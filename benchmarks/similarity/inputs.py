"""Generated inputs, since no public text in the data folder is large."""

import numpy as np


def vocabulary(random, n):
    letters = np.array(list("eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"))
    return np.array(
        ["".join(random.choice(letters, size)) for size in random.integers(2, 11, n)], object
    )


def articles(n, seed=0, length=150):
    """Zipf-distributed words with a few curly quotes. A tenth are edited copies of others."""
    random = np.random.default_rng(seed)
    words = vocabulary(random, 20_000)
    words[300::500] += "’s"
    texts = []
    for size in random.integers(length // 3, 5 * length // 3, n):
        if texts and random.random() < 0.1:
            text = texts[random.integers(len(texts))].split()
            for at in random.integers(0, len(text), random.integers(5)):
                text[at] = "edited"
        else:
            text = words[(len(words) ** random.random(size)).astype(int)]
        texts.append(" ".join(text))
    return texts
