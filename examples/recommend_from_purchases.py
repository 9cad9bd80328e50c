"""From a shop's purchase log to ten items for each customer, compared with the best-sellers.

The export has a title above its header, semicolons, dates that start with the day, customer numbers
with leading zeros, and returns as negative quantities.
"""

from pathlib import Path

import pyminer
from pyminer.recommend import ImplicitALS, evaluate, split

DATA = Path(__file__).parent / "data"

purchases = pyminer.Ratings(
    DATA / "purchases.csv", user="customer", item="article", rating="quantity", time="date"
)

# Learn from the past, and see how many of the later first purchases were among the ten offers.
past, later = split(purchases, test_size=0.2, by="time")
scores = evaluate(ImplicitALS().fit(past), later, k=10)
print(purchases)
print(f"Later purchases foreseen: {scores['recall']:.0%}")
print(f"By offering best-sellers: {scores['popularity_recall']:.0%}")

model = ImplicitALS().fit(purchases)
pyminer.write(model.query(k=10), "offers.csv")
# A customer that the log does not know gets the best-sellers, marked as a fallback.
print(model.query(["00017", "99999"], k=3))
