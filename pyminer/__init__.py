"""Algorithms for mining massive data sets. Everything loads on first use."""

from typing import TYPE_CHECKING

from pyminer._lazy import FAMILIES, export_lazily

if TYPE_CHECKING:
    from pyminer import ads as ads
    from pyminer import bandits as bandits
    from pyminer import cluster as cluster
    from pyminer import decomposition as decomposition
    from pyminer import graph as graph
    from pyminer import itemsets as itemsets
    from pyminer import linear as linear
    from pyminer import plot as plot
    from pyminer import recommend as recommend
    from pyminer import similarity as similarity
    from pyminer import streams as streams
    from pyminer import submodular as submodular
    from pyminer import tree as tree
    from pyminer._config import config_context as config_context
    from pyminer._config import set_config as set_config
    from pyminer._map_reduce import map_reduce as map_reduce
    from pyminer._persistence import load as load
    from pyminer._persistence import save as save
    from pyminer._versions import show_versions as show_versions
    from pyminer._writer import write as write
    from pyminer.data.baskets import Baskets as Baskets
    from pyminer.data.documents import Documents as Documents
    from pyminer.data.graph import Graph as Graph
    from pyminer.data.ratings import Ratings as Ratings
    from pyminer.data.rows import Rows as Rows

__version__ = "0.1.0"

__all__, __getattr__, __dir__ = export_lazily(
    __name__,
    {
        "_config": ["config_context", "set_config"],
        "_map_reduce": ["map_reduce"],
        "_persistence": ["load", "save"],
        "_versions": ["show_versions"],
        "_writer": ["write"],
        "data.baskets": ["Baskets"],
        "data.documents": ["Documents"],
        "data.graph": ["Graph"],
        "data.ratings": ["Ratings"],
        "data.rows": ["Rows"],
    },
    subpackages=(*FAMILIES, "plot"),
)
