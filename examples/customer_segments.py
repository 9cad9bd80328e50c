"""From a table of customers to named segments, in a Pipeline that is saved and used again."""

from pathlib import Path

import joblib
import numpy
import pandas
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import pyminer

DATA = Path(__file__).parent / "data"
HABITS = ["Days since last order", "Orders", "Spend"]

customers = pandas.read_csv(DATA / "customers.csv", dtype={"Customer": str})
pipeline = make_pipeline(
    # Logarithms keep a few large customers from getting a segment of their own.
    make_column_transformer((FunctionTransformer(numpy.log1p), HABITS)),
    StandardScaler(),
    pyminer.cluster.KMeans(3, n_init=5),
)
clusters = pipeline.fit_predict(customers)

# Name each cluster by what sets it apart.
typical = customers.groupby(clusters)[HABITS].median()
names = pandas.Series("new", typical.index)
names[typical["Spend"].idxmax()] = "loyal"
names[typical["Days since last order"].idxmax()] = "lapsed"
pyminer.write(customers.assign(Segment=names[clusters].to_numpy()), "segments.xlsx")
joblib.dump((pipeline, names), "segments.joblib")
print(typical.rename(index=names))

# Another day. Load only joblib files that you trust, since they can run code.
pipeline, names = joblib.load("segments.joblib")
later = pandas.DataFrame([[5, 30, 1800.0], [300, 4, 150.0]], columns=HABITS)
print(later.assign(Segment=names[pipeline.predict(later)].to_numpy()))
