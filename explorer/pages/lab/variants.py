"""An item in the lab: the facts that it starts from, and those that the view switches on or off."""

import json
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from core import Recommender
from explorer import state
from explorer.panels import controls
from explorer.panels.picker import picker
from explorer.widgets import text
from explorer.widgets.table import Column, Rows, table

Fact = tuple[str, str]
_LONGEST_DESCRIPTION = 500


@dataclass(frozen=True)
class Variant:
    """`slot` is the view's name for its `switched` facts: "a", or "b" for the version that it is compared with.

    `model` has `item` with them.
    """

    slot: str
    item: str
    name: str
    base: str | None
    own: list[Fact]
    switched: list[Fact]
    saved: Recommender
    model: Recommender

    def is_like(self, other: "Variant") -> bool:
        return set(self.switched) == set(other.switched)

    def add(self, fact: str) -> None:
        """In place of the item's own, if the relation has one value an item."""
        facts, relation = with_keys(self.model.facts(self.item)), json.loads(fact)[0]
        replaced = facts.loc[facts["relation"] == relation, "fact"] if relation in self.model.data.one_valued else ()
        self._set(dict.fromkeys(replaced, False) | {fact: True})

    def remove(self, fact: str) -> None:
        self._set({fact: False})

    def start_over(self) -> None:
        _switch(self.slot, [], self.base, words=None)

    def _set(self, wanted: dict[str, bool]) -> None:
        own = {_key(*fact) for fact in self.own}
        switched = [fact for fact in state.get_all(self.slot) if fact not in wanted]
        switched += [fact for fact, is_wanted in wanted.items() if is_wanted != (fact in own)]
        _switch(self.slot, switched, self.base)

    @property
    def facts_words(self) -> str:
        """All the facts of a new item, or how those of a known one were edited."""
        if self.item != self.base:
            return f"Its facts: {text.listed(list(_fact_words(self.model, self.item).values())) or 'none'}."
        edits = self.changes_since(self.saved)
        return f"What-if in force: {edits}." if edits else "Its facts are as saved."

    def changes_since(self, other: Recommender) -> str:
        now, before = (_fact_words(model, self.item) for model in (self.model, other))
        sides = ("with", now, before), ("without", before, now)
        parts = [(word, [words for fact, words in one.items() if fact not in rest]) for word, one, rest in sides]
        return "; ".join(f"{word} {text.listed(facts)}" for word, facts in parts if facts)


def _switch(slot: str, switched: list[str], base: str | None, **also: state.Change) -> None:
    """An invented item is compared with what it was before its last edit, until a version is kept."""
    if state.get("measure") == "compare":
        also["kept"] = "yes"
    elif not (base or state.get("kept")) and set(switched) != set(state.get_all("a")):
        also["b"] = state.get_all("a")
    state.update(**{slot: switched, f"picked-{slot}": None}, base=base or state.get("base"), node=None, **also)


def keep_version() -> None:
    state.update(b=state.get_all("a"), kept="yes")


def description_box(saved: Recommender) -> None:
    """The facts of a description take the place of the last one's. Those added by hand stay, unless replaced."""

    def describe(words: str) -> None:
        old, new = (saved.facts_from(each) for each in (state.get("words"), words))
        if words.strip() and not new:
            state.refuse("Nothing in that description is a fact of this dataset. Try other words, or add a fact.")
        replaced = {relation for relation, _ in new} & saved.data.one_valued
        stay = [fact for fact in _switched(saved, "a", []) if fact not in old and fact[0] not in replaced]
        _switch("a", [_key(*fact) for fact in dict.fromkeys([*new, *stay])], None, words=words)

    plan = saved.data.plan or {}
    kinds = ["Names of facts", *["words"] * bool(plan.get("vocabulary")), *["numbers"] * bool(plan.get("bands"))]
    controls.typed("Describe it", "words", describe, f"{text.listed(kinds)}; then Enter", _LONGEST_DESCRIPTION)


def _fact_words(model: Recommender, item: str) -> dict[str, str]:
    facts = with_keys(model.facts(item))[["fact", "entity_name", "relation"]]
    return {fact: f"{name} ({relation})" for fact, name, relation in facts.itertuples(False, None)}


def with_keys(facts: pd.DataFrame) -> pd.DataFrame:
    """Adds `fact`: a relation and an entity as one string, as links hold them."""
    return facts.assign(fact=[_key(*fact) for fact in zip(facts["relation"], facts["entity_id"], strict=True)])


def _key(relation: str, entity: str) -> str:
    return json.dumps([relation, entity], ensure_ascii=False, separators=(",", ":"))


def _fact(model: Recommender, key: str, own: list[Fact]) -> Fact | None:
    """An entity keeps to the roles that it has in the data."""
    with suppress(ValueError, TypeError, RecursionError):
        relation, entity = map(str, json.loads(key))
        roles = model.data.roles_of(entity) if entity in model.data.entities.index else model.data.relations
        if relation in roles or (relation, entity) in own:
            return relation, entity
    state.report_stale("fact", key)
    return None


def _switched(model: Recommender, slot: str, own: list[Fact]) -> list[Fact]:
    facts = list(dict.fromkeys(filter(None, (_fact(model, key, own) for key in state.get_all(slot)))))
    if (keys := [_key(*fact) for fact in facts]) != state.get_all(slot):
        state.update(**{slot: keys})
    return facts


def variant(saved: Recommender, slot: str, start: str, base: str | None) -> Variant:
    """A new item starts from the facts of `base`, from a worked example or from none; any other is `base` itself."""
    own = list(saved.facts(base)[["relation", "entity_id"]].itertuples(False, None)) if base else []
    own = list(saved.example().facts) if start == "invent" else own
    switched, name = _switched(saved, slot, own), saved.describe("item", [base])["name"].iloc[0] if base else ""
    add, remove = [fact for fact in switched if fact not in own], [fact for fact in switched if fact in own]
    if base and start != "clone":
        edited = saved.edit(add_facts={base: add}, remove_facts={base: remove}) if switched else saved
        return Variant(slot, base, name, base, own, switched, saved, edited)
    item = saved.unused_id("item", f"A clone of {name}" if base else "Your new item")
    model = saved.edit(new_items={item: [fact for fact in own if fact not in remove] + add})
    return Variant(slot, item, item, base, own, switched, saved, model)


def facts_editor(item: Variant, title: str, height: int) -> None:
    facts, slot, saved = item.model.facts(item.item), item.slot, item.saved
    columns = {"relation": Column("Relation"), "entity_name": Column("Entity")}
    title = f"{title}: {text.count(len(facts), 'fact')}"
    table(
        with_keys(facts), f"facts-{slot}", columns, Rows("fact", action="Remove", on_action=item.remove), title, height
    )
    asking = f"picked-{slot}"  # holds the entity that was picked, until its role is

    def pick(entity: str) -> None:
        if not (roles := saved.data.roles_of(entity)):
            state.refuse("No item has that as a fact, so it has no role to take here.")
        elif len(roles) == 1:
            item.add(_key(roles[0], entity))
        else:
            state.update(**{asking: entity})

    picked = state.known_one(saved, "entity", asking)
    picker(saved, "entity", "Add a fact", f"add-{slot}", pick, picked, lambda: state.update(**{asking: None}))
    if entity := picked:
        roles = {"": "Choose its role"} | {role: role for role in saved.data.roles_of(entity)}
        controls.select("In the role", f"as-{slot}", roles, on_change=lambda role: item.add(_key(role, entity)))
    if unknown := item.model.unknown_facts:
        text.note(
            "The graph has never seen {}, so that carries no evidence.", text.listed([name for _, name in unknown])
        )
