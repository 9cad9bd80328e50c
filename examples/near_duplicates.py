"""Drop the re-sent stories from a news feed, and say why each one went."""

import pandas

import pyminer

STORY = (
    "The harbour opened again on Monday after a week of storms, and the first ferry left at noon"
)
feed = pandas.DataFrame(
    {
        "id": [101, 102, 103, 104],
        "text": [STORY, "Tea prices fell for a third month", STORY.upper(), f"{STORY} (updated)"],
    }
)

model = pyminer.similarity.NearDuplicates(threshold=0.8).fit(pyminer.Documents(feed, id="id"))
print(model.filter(feed), model.duplicates_, sep="\n\n")
