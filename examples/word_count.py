"""Count words with map_reduce: python examples/word_count.py [text file]"""

import re
import sys

import pyminer

LINES = ["The miner digs and the miner sorts.", "What the miner sorts, the miller grinds."]


def words(line):
    for word in re.findall(r"\w+", line.lower()):
        yield word, 1


def total(word, counts):
    return sum(counts)


counts = pyminer.map_reduce(sys.argv[1] if sys.argv[1:] else LINES, words, total, combiner=total)
print(counts.nlargest(5, "value"))
