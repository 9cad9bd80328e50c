"""From a till export with one row for each item, to a sheet of cross-sell rules.

The export has a title above its header, semicolons, and receipt numbers that each store counts anew.
"""

from pathlib import Path

import pyminer

DATA = Path(__file__).parent / "data"

baskets = pyminer.Baskets(
    DATA / "till.csv",
    basket=["store", "receipt"],
    item="product",
    quantity="quantity",  # an item that was taken back does not count
    exclude=["Carrier bag"],
)
model = pyminer.itemsets.AssociationRules(
    min_support=0.1, min_confidence=0.6, min_lift=1.5, max_consequent=1, prune=True
).fit(baskets)
pyminer.write(model.rules_, "cross_sell.xlsx")

print(baskets, model, sep="\n")
print("With pasta in the basket, offer:", model.query(["Pasta"], k=2), sep="\n")
