"""From JSON Lines shards to a deduplicated corpus and its audit table; then the next batch."""

from pathlib import Path

import pyminer

DATA = Path(__file__).parent / "data"

shards = pyminer.Documents(DATA / "shards" / "*.jsonl", text="text", id="id")
model = pyminer.similarity.NearDuplicates(threshold=0.8).fit(shards)
model.write("corpus.jsonl")  # the kept records, with all their fields
pyminer.write(model.duplicates_, "dropped.csv")
pyminer.save(model, "corpus.model")
print(model)

# Another day. The saved model stands in for the corpus, which is not read again.
model = pyminer.load("corpus.model")
model.partial_fit(pyminer.Documents(DATA / "next_batch.jsonl", text="text", id="id"))
model.write("corpus_next.jsonl")  # the new records that are kept
pyminer.write(model.duplicates_, "dropped.csv")
pyminer.save(model, "corpus.model")
print(model, model.duplicates_, sep="\n")
