"""From the MovieLens files to titles.

    python examples/recommend_movies.py ml-latest-small 42

The folder is one from grouplens.org with ratings.csv and movies.csv, and the number is a user.
Without them, this runs on a few invented films in the same layout.
"""

import sys
from pathlib import Path

import pandas

from pyminer.recommend import ContentBased, ItemKNN, MatrixFactorization, evaluate, split

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "data" / "movies"
user = int(sys.argv[2]) if len(sys.argv) > 2 else 1
[ratings], [movie_file] = folder.glob("ratings.csv*"), folder.glob("movies.csv*")
movies = pandas.read_csv(movie_file, index_col="movieId")

train, test = split(ratings)
models = {
    "factors": MatrixFactorization(temporal=True),
    "neighbours": ItemKNN(),
    "genres": ContentBased(movies["genres"]),
}
for name, model in models.items():
    print(f"RMSE by {name}: {evaluate(model.fit(train), test)['rmse']:.3f}")

best = models["factors"].fit(ratings).query(user, k=5).join(movies, on="item")
print(f"\nFor user {user}:", best[["title", "score"]].to_string(index=False), sep="\n")

alike = (
    models["neighbours"].fit(ratings).similar_items(best["item"][0], k=3).join(movies, on="match")
)
print(
    f"\nLike {best['title'][0]}:", alike[["title", "similarity"]].to_string(index=False), sep="\n"
)
