"""From a crawler's export of links, to the important pages and the community around one."""

from pathlib import Path

import pyminer

DATA = Path(__file__).parent / "data"

site = pyminer.Graph(DATA / "links.csv", source="source", target="destination")
ranks = pyminer.graph.PageRank().fit(site)
pyminer.write(ranks.top(None), "pages.csv")
print(site, ranks.top(3), sep="\n")

community = pyminer.graph.LocalCommunity().fit(site).query("https://example.org/help/returns")
print(community, *community.nodes, sep="\n")
