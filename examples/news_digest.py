"""Pick ten Reuters stories that cover a day without repeating one.

    python examples/news_digest.py [folder of Reuters-21578] [day, such as 19-OCT-1987]

The folder holds reut2-000.sgm and the rest, plain or gzipped. Without it, a few invented stories
stand in.
"""

import gzip
import html
import os
import re
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from pyminer.submodular import ProbabilisticCoverage

INVENTED = [
    ("Oil climbs", "Oil prices climbed as producers agreed to cut crude output."),
    ("Oil climbs again", "Oil prices climbed again as producers agreed to cut crude output."),
    ("Crude output cut", "Producers will cut crude output, and oil prices rose."),
    ("Wheat harvest late", "Rain has delayed the wheat harvest, farmers said."),
    ("Rain hits farmers", "Farmers fear that rain will spoil the wheat harvest."),
    ("Bank lifts rates", "The central bank lifted interest rates to slow inflation."),
    ("Inflation slows", "Inflation eased after higher interest rates, the central bank said."),
]


def read_day(folder: Path, day: str) -> list[tuple[str, str]]:
    stories = []
    for path in sorted(folder.glob("reut2-*.sgm*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for story in data.decode("latin-1").split("</REUTERS>"):
            if re.search(rf"<DATE>\s*{re.escape(day)}", story):
                stories += re.findall(
                    r"<TITLE>(.*?)</TITLE>.*?<BODY>(.*?)</BODY>", story, re.DOTALL
                )
    if not stories:
        sys.exit(f"{folder} has no stories of {day}")
    return [(html.unescape(title).strip(), html.unescape(body)) for title, body in stories]


shared = Path(os.environ.get("PYMINER_DATA", "data"), "text", "reuters21578")
folder = Path(sys.argv[1]) if len(sys.argv) > 1 else shared
day = sys.argv[2].upper() if len(sys.argv) > 2 else "19-OCT-1987"
stories, k = (read_day(folder, day), 10) if folder != shared or shared.exists() else (INVENTED, 3)

# Words in over a tenth of the stories are boilerplate.
vectorizer = TfidfVectorizer(
    stop_words="english",
    token_pattern=r"[a-z]{3,}",
    min_df=2,
    max_df=max(len(stories) // 10, 3),
    sublinear_tf=True,
)
words = vectorizer.fit_transform(f"{title} {body}" for title, body in stories)
# A story covers its most telling word for certain. A word is worth what the day says about it.
covers, worth = normalize(words, norm="max"), np.asarray(words.sum(axis=0)).ravel()
digest = ProbabilisticCoverage(k).fit(covers, weights=worth)

for (title, _), gain in zip(digest.transform(stories), digest.gains_, strict=True):
    print(f"{gain / worth.sum():5.1%}  {title}")


def closest_pair(rows: np.ndarray) -> float:
    return np.triu((words[rows] @ words[rows].T).toarray(), 1).max()


one_by_one = np.argsort(-(covers @ worth), kind="stable")[:k]
share = digest.value_ / digest.upper_bound_
print(f"\nThese {k} of {len(stories)} stories reach at least {share:.0%} of the best possible.")
print(f"The two most alike have a cosine of {closest_pair(digest.selected_):.2f}.")
print(f"Among the {k} that are best one by one, it is {closest_pair(one_by_one):.2f}.")
