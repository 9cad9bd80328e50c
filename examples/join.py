"""Join two relations with map_reduce. The same functions work on a Spark or Dask frame."""

import pandas as pd

import pyminer

customers = pd.DataFrame({"customer": [1, 2, 3], "value": ["Leeds", "Lyon", "Turin"]})
orders = pd.DataFrame({"customer": [2, 1, 2], "value": ["tea", "jam", "rye"]})
both = pd.concat([customers.assign(relation="customers"), orders.assign(relation="orders")])


def by_customer(row):
    yield row["customer"], (row["relation"], row["value"])


def combine_sides(customer, rows):
    cities = [value for relation, value in rows if relation == "customers"]
    products = [value for relation, value in rows if relation == "orders"]
    return sorted((city, product) for city in cities for product in products)


print(pyminer.map_reduce(both, by_customer, combine_sides).explode("value").dropna())
