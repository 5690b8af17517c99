"""Which items an edit of the graph can reach."""

import torch
import torch.nn.functional as F
from torch import Tensor

from core.paths.graph import ROLE_BITS, Graph
from core.paths.ragged import occurrences


def changed_items(old: Graph, new: Graph) -> Tensor:
    """The items whose paths, or the strength of whose paths, may differ. Interactions are the same in both."""
    before, after = old.fact_keys, new.fact_keys
    edited = torch.cat([before[occurrences(before, after) == 0], after[occurrences(after, before) == 0]])
    items, roles = edited >> ROLE_BITS, edited % 2**ROLE_BITS
    # An item that no one chose adds nothing to an entity's size; at most it opens or closes a rare role.
    rare = torch.minimum(occurrences(roles, old.sorted_roles), occurrences(roles, new.sorted_roles)) <= 1
    entities = roles[rare | (new.popularity[items] > 0)] // new.relations
    changed = new.made_cold != F.pad(old.made_cold, (0, new.items - old.items))
    changed[old.items :] = True
    changed[items] = True
    changed[new.facts.rows[torch.isin(new.fact_entities, entities)]] = True
    return changed.nonzero()[:, 0]
