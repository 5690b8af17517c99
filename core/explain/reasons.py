"""Reasons as a person would give them: a history item, with the facts and the people that join it to the item."""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from core.data.relations import ITSELF, WORD
from core.devices import block_lengths
from core.errors import check_count
from core.explain.citing import Cited, cite
from core.explain.priors import LEAST_PART, prior_reason
from core.explain.sentences import Narrator
from core.explain.templates import Templates, TemplateSource, read_templates
from core.explain.wording import does, reads_as_noun, relation_words
from core.graph.graph import UserBatch
from core.models.pathset import PathSet
from core.progress import Progress, part_of
from core.serving.lists import Listed, recommendations
from core.serving.lookup import hop_columns
from core.serving.view import Fact, View

_COLUMNS = "reasons", "cited_items", "cited_entities"
_ROWS_A_BLOCK = 2**15
_LIKED = {5: 4, 10: 8}  # the least rating, by the top of the scale
# What paths cost: numbers for each history item of a pair; and, counted in those items, for any pair and any user.
_CELLS_A_HOP, _HOPS_A_PAIR, _HOPS_A_USER = 8, 64, 512


class _Facts(NamedTuple):
    text: str
    facts: tuple[Fact, ...]
    entity_ids: tuple[str, ...]


@lru_cache(maxsize=2**14)
def _fact_words(templates: Templates, into: str, out_of: str, *names: str) -> str:
    """Some entities that a history item has in the relation `into`, and the item in `out_of`."""
    before, after, words = relation_words(into), relation_words(out_of), templates["word"]
    if into == out_of == WORD:
        names = tuple(words["open_quote"] + name + words["close_quote"] for name in names)
    entity = words["and"].join(names)
    fields = {"relation": after, "history_relation": before, "history_does": does(before, entity)}
    if into != out_of:
        entry = "link_to" if out_of == ITSELF else "link_from" if into == ITSELF else "two_roles"
        return templates["fact"][entry].format(entity=entity, does=does(after, entity), **fields)
    if (own := templates["relation"].get(out_of, templates["relation"].get(after))) is not None:
        return own.format(entity=entity)
    entry = "word" + "s" * (len(names) > 1) if after == WORD else "shared" if reads_as_noun(after) else "shared_phrase"
    return templates["fact"][entry].format(entity=entity, does=does(after, entity).removeprefix("is "), **fields)


def _facts(view: View, templates: Templates, *numbers: int) -> _Facts:
    """From one row of `Cited.facts`, laid flat."""
    paths = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    named = [(entity, view.relations[into], view.relations[out_of]) for entity, into, out_of in paths if entity >= 0]
    clauses = [
        _fact_words(templates, into, out_of, *(view.entities.names[path[0]] for path in same))
        for (into, out_of), same in groupby(named, lambda path: path[1:])
    ]
    facts = tuple((into if out_of == ITSELF else out_of, view.entities.ids[entity]) for entity, into, out_of in named)
    return _Facts(templates["word"]["comma"].join(clauses), facts, tuple(entity for _, entity in facts))


def _is_liked(view: View, batch: UserBatch, hops: Tensor) -> list[bool]:
    events = view.trained.data.events
    top = (view.origin or view).memo.get("top rating", lambda _: events["rating"].max() if "rating" in events else 0)
    ratings = batch.histories.columns.get("rating")
    return (ratings[hops] >= _LIKED[top]).tolist() if ratings is not None and top in _LIKED else [False] * len(hops)


def _narrate(
    view: View, batch: UserBatch, items: Tensor, cited: Cited, templates: Templates
) -> tuple[list[str], list[int], list[_Facts]]:
    """For each reason: its sentence, and the people and the facts in it."""
    narrator, names, words = Narrator(view, batch, templates), view.items.names, templates["word"]
    sources, targets = batch.histories.values[cited.hop], items[torch.from_numpy(cited.pair).to(items.device)]
    people, ways = narrator.crowds(sources, targets, torch.from_numpy(cited.crowd).to(items.device))
    if cited.users.any():
        people, ways = cited.users.tolist(), ["sampled"] * len(ways)
    facts = list(map(cache(partial(_facts, view, templates)), *cited.facts.transpose(1, 2, 0).reshape(6, -1).tolist()))
    number, texts = cache(templates.number), []
    hops = narrator.whens(cited.hop), narrator.times(cited.hop), _is_liked(view, batch, cited.hop)
    for source, target, named, crowd, way, when, times, is_liked in zip(
        sources.tolist(), targets.tolist(), facts, people, ways, *hops, strict=True
    ):
        first, item, links = names[source], names[target], named.text
        if source == target:
            texts.append(narrator.repeat(item, when, times))
            continue
        if crowd:
            clause = templates["crowd"][way].format(people=templates.people(crowd), history_item=first, item=item)
            links = links + words["comma_and"] + clause if links else clause
        chose = words["liked"] if is_liked and not when else narrator.chose
        texts.append(narrator.sentence(first, item, links, when, number(times), chose))
    return texts, people, facts


def reason_table(
    view: View,
    batch: UserBatch,
    rows: Tensor,
    items: Tensor,
    paths: PathSet,
    most: int,
    templates: Templates,
    among: Tensor,
) -> pd.DataFrame:
    """For one pair, a row a history item."""
    cited = cite(view, batch, rows, paths, most, among)
    texts, people, facts = _narrate(view, batch, items, cited, templates)
    sources, hops = batch.histories.values[cited.hop].cpu().numpy(), hop_columns(view, batch.histories, cited.hop)
    columns = {
        "history_item_id": view.items.id_column(sources),
        "history_item_name": view.items.name_column(sources),
        **{"rating": np.nan, "timestamp": pd.NaT} | hops,
        "contribution": cited.support if view.abilities.adds_up else np.nan,
        "people": np.array(people, int),
        "facts": np.fromiter((list(each.facts) for each in facts), object),
        "text": pd.array(texts, "str"),
    }
    return pd.DataFrame(columns)


def reason_columns(
    view: View, batch: UserBatch, rows: Tensor, items: Tensor, paths: PathSet, most: int, templates: Templates
) -> dict[str, list[list[Any]]]:
    """What a list says for each pair. A part of the prior leads if it outweighs all paths, and else fills a gap."""
    cited = cite(view, batch, rows, paths, most)
    texts, _, facts = _narrate(view, batch, items, cited, templates)
    history_items = view.items.ids[batch.histories.values[cited.hop].cpu().numpy()].tolist()
    counts = np.bincount(cited.pair, minlength=len(items))
    bounds = list(pairwise([0, *counts.cumsum().tolist()]))
    flat: list[list[Any]] = [texts, history_items, [each.entity_ids for each in facts]]
    found = [[column[start:end] for start, end in bounds] for column in flat]

    def insert(pair: int, place: int, text: str) -> None:
        for column, cell in zip(found, (text, None, ()), strict=True):
            column[pair].insert(place, cell)
            del column[pair][most:]

    for pair, text, place in _of_priors(view, batch, rows, items, paths, counts < most, templates):
        insert(pair, len(found[0][pair]) if place is None else place, text)
    for pair in np.flatnonzero(counts == 0).tolist():
        if not found[0][pair]:
            insert(pair, 0, templates["prior"]["none"].format(people="", times="", days="", rise=""))
    return dict(zip(_COLUMNS, found, strict=True))


def _of_priors(
    view: View,
    batch: UserBatch,
    rows: Tensor,
    items: Tensor,
    paths: PathSet,
    has_room: np.ndarray,
    templates: Templates,
) -> Iterator[tuple[int, str, int | None]]:
    """A pair, a sentence and its place if it leads, from each pair's largest part down. A similarity has no prior."""
    parts = {} if (batch.users >= len(view.users)).any() else view.scorer.prior_parts(batch, rows, items)
    if not (names := [name for name in parts if name != "base"]):
        return
    sizes, order = (x.cpu().numpy() for x in torch.stack([parts[name] for name in names], 1).sort(descending=True))
    leads = sizes > (paths.logit - paths.prior).cpu().numpy()[:, None]
    pairs, places = np.nonzero((sizes > LEAST_PART) & (leads | has_room[:, None]))
    said, leading = cache(partial(prior_reason, view, templates=templates)), [0] * len(items)
    listed = pairs, order[pairs, places], items.cpu().numpy()[pairs], leads[pairs, places]
    for pair, part, item, is_leading in zip(*(x.tolist() for x in listed), strict=True):
        if (text := said(names[part], item)) is not None:
            yield pair, text, leading[pair] if is_leading else None
            leading[pair] += is_leading


def _blocks(batch: UserBatch, listed: Listed) -> Iterator[tuple[UserBatch, Tensor, Tensor]]:
    """As many pairs at a time as have paths that fit a block. Their rows ascend."""
    work = (batch.histories.lengths.index_select(0, listed.rows) + _HOPS_A_PAIR).cumsum(0) + _HOPS_A_USER * listed.rows
    sizes = block_lengths(work, _CELLS_A_HOP)
    for rows, items in zip(listed.rows.split(sizes), listed.items.split(sizes), strict=True):
        users, rows = rows.unique_consecutive(return_inverse=True)
        yield batch.take(users), rows, items


@torch.inference_mode()
def with_reasons(
    view: View, batch: UserBatch, listed: Listed, most: int, templates: TemplateSource | None = None
) -> pd.DataFrame:
    check_count(most, "reasons", least=0)
    sentences = read_templates(templates)
    if not most:
        return listed.table()
    view.require("paths")
    blocks = [
        reason_columns(view, *pairs, view.scorer.paths(*pairs), most, sentences) for pairs in _blocks(batch, listed)
    ]
    return listed.table(**{name: np.fromiter((x for each in blocks for x in each[name]), object) for name in _COLUMNS})


def lists_in_blocks(
    view: View, k: int, only: Tensor | None, most: int, templates: TemplateSource | None, progress: Progress | None
) -> Iterator[pd.DataFrame]:
    """Everyone's list, for so many users at a time that memory does not grow with their number."""
    check_count(k)
    check_count(most, "reasons", least=0)
    sentences, blocks = read_templates(templates), view.all_users().split(max(1, _ROWS_A_BLOCK // k))
    for done, users in enumerate(blocks):
        listed = recommendations(view, users, k, only, part_of(progress, done / len(blocks), 1 / len(blocks)))
        yield with_reasons(view, view.batch(users), listed, most, sentences) if most else listed.table()
