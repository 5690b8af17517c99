"""Facts that join some history items to an item. They help a reader, and say nothing of how a model scored it."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from core.explain.citing import most_specific
from core.explain.diagram import Diagram, Part
from core.explain.wording import relation_words, through_entity
from core.graph.ragged import matches
from core.serving.view import View

MOST_ITEMS = 5
_COLUMNS = ["history_item_id", "history_item_name", "entity_id", "entity_name", "relations", "text"]


def shared_facts(view: View, sources: Tensor, item: int) -> pd.DataFrame:
    """For each source in turn, the rarest entities that it shares with the item: the common ones say least."""
    graph, names, rows = view.graph, view.items.names, []
    theirs, own = graph.facts.take(sources), graph.facts[item]
    first, second = matches(theirs.values // graph.relations, own // graph.relations)
    roles = theirs.values[first]
    paths = torch.stack([roles // graph.relations, roles % graph.relations, own[second] % graph.relations], 1)
    owner = theirs.rows[first].cpu().numpy()
    rarest = most_specific(view, len(sources), owner, paths.cpu().numpy(), np.ones(len(paths)))
    for source, facts in zip(sources.tolist(), rarest, strict=True):
        for entity, *relations in facts[facts[:, 0] >= 0].tolist():
            into, out_of = (view.relations[relation] for relation in relations)
            key, name = view.entities.ids[entity], view.entities.names[entity]
            text = f"{names[source]} {through_entity(into, name, out_of, names[item])}"
            rows.append((view.items.ids[source], names[source], key, name, (into, out_of), text))
    return pd.DataFrame(rows, columns=_COLUMNS)


def diagram(facts: pd.DataFrame, user_id: str, item_id: str, item_name: str) -> Diagram:
    drawn = Diagram(f"item:{item_id}")
    for row, (source, source_name, entity, entity_name, relations, _) in enumerate(facts.itertuples(False, None)):
        nodes = [
            Part(f"asker:{user_id}", "user", user_id, user_id),
            Part(f"chosen:{source}", "item", source_name, source),
            Part(f"entity:{entity}", "entity", entity_name, entity),
            Part(drawn.subject, "item", item_name, item_id),
        ]
        drawn.add_strand(nodes, ["chose", *map(relation_words, relations)], [row])
    return drawn
