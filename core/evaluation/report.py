"""What an evaluation measured, user by user and item by item, and the summaries that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from core.caching import cached_table
from core.data.dataset import Dataset
from core.data.folders import read_manifest, writing
from core.errors import KparError
from core.evaluation import launches, lists, segments, summaries
from core.evaluation.plan import Names
from core.evaluation.scoring import Tables, join
from core.export import notebook_block


@dataclass(frozen=True)
class ReportAbout:
    """Attributes:
    digest: Of the whole dataset.
    settings: By model, every setting that it was trained with.
    sample: The most users that were scored, or None if all were.
    notes: What a reader of the figures must know.
        lists: The names of the other recommenders whose lists were scored.
    """

    digest: str
    protocols: list[str]
    seed: int
    device: str
    settings: dict[str, dict[str, Any]]
    sample: int | None
    notes: list[str]
    test_from: str | None = None
    repeats: bool = False
    lists: list[str] = field(default_factory=list)

    @property
    def models(self) -> list[str]:
        """Every name in the tables' `model` column."""
        return [*self.settings, *self.lists]


@dataclass(frozen=True, eq=False)
class Report:
    """Every summary is a DataFrame, empty if its protocol or check was not run."""

    about: ReportAbout
    tables: Tables

    def __repr__(self) -> str:
        return f"Report({', '.join(self.about.models)} under {', '.join(self.about.protocols)})"

    def _repr_html_(self) -> str:
        table = self.leaderboard.to_html(index=False, border=0, na_rep="", float_format="{:.3g}".format)
        return notebook_block(table + "".join(f"<p>{escape(note)}</p>" for note in self.about.notes))

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a folder, whole or not at all. `force` replaces an earlier report, and nothing else."""
        with writing(path, "report", {"about": asdict(self.about)}, force) as folder:
            for name, table in self.tables.items():
                table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")

    @classmethod
    def load(cls, path: str | Path) -> Report:
        manifest = read_manifest(path, "report")
        tables = {Path(name).stem: pd.read_parquet(Path(path, name)) for name in manifest["files"]}
        return cls(ReportAbout(**manifest["about"]), tables)

    @staticmethod
    def peek(path: str | Path) -> ReportAbout:
        """What a saved report is about, without reading its tables."""
        return ReportAbout(**read_manifest(path, "report", verify=False)["about"])

    @classmethod
    def combine(cls, reports: Sequence[Report]) -> Report:
        """One report from those of different models, which must have sat the same test."""
        abouts = [report.about for report in reports]
        if len({(x.digest, frozenset(x.protocols), x.seed, x.sample, x.test_from, x.repeats) for x in abouts}) != 1:
            raise KparError("Reports can be combined only if their data, protocols, seed and users are the same.")
        settings = {model: chosen for about in abouts for model, chosen in about.settings.items()}
        given = list(dict.fromkeys(name for about in abouts for name in about.lists))
        if len(settings) + len(given) < sum(len(about.models) for about in abouts):
            raise KparError("Reports can be combined only if no model stands in two of them.")
        device = ", ".join(dict.fromkeys(about.device for about in abouts))
        notes = list(dict.fromkeys(note for about in abouts for note in about.notes))
        merged = replace(abouts[0], settings=settings, device=device, notes=notes, lists=given)
        return cls(merged, join([report.tables for report in reports]))

    @property
    def warnings(self) -> list[str]:
        """Those of the notes that put a figure in doubt."""
        return [note for note in self.about.notes if lists.LEAK in note]

    def by(self, data: Dataset, names: Names, protocol: str | None = None) -> Report:
        """The same report, broken down by these columns or relations of its dataset, and perhaps for one protocol.

        The dataset may have been updated since; the segments are then its present ones.
        """
        if self.about.digest not in (data.digest, *data.earlier_digests):
            raise KparError("The report was made from another dataset.")
        tables = {
            name: table[table["protocol"] == protocol] if protocol and "protocol" in table else table
            for name, table in self.tables.items()
            if name != "segments"
        }
        return Report(self.about, tables | segments.members_of(data, names))

    @cached_table
    def scores(self) -> pd.DataFrame:
        """A row a protocol, variant, level, model and metric: `users`, `value` and its interval, `low` to `high`."""
        return summaries.scores(self.tables["users"], self.tables["items"])

    @cached_table
    def leaderboard(self) -> pd.DataFrame:
        """A row a protocol and model, best first: every metric, the paired test against the `rival`, and times."""
        return summaries.leaderboard(self.scores, self.users, self.tables["runs"])

    @cached_table
    def users(self) -> pd.DataFrame:
        """A row a protocol, model and user: the length of the `history`, the `positives`, and every metric."""
        return summaries.plain(self.tables["users"])

    @cached_table
    def against_k(self) -> pd.DataFrame:
        """The leaderboard's `scores` that have a cut-off, with that in a column `k`."""
        return summaries.against_k(self.scores)

    @cached_table
    def long_tail(self) -> pd.DataFrame:
        """A row a model and share of the most popular items `removed`."""
        scores = self.scores[(self.scores["protocol"] == "long-tail") & self.scores["variant"].isin(["", "removed"])]
        return summaries.wide(scores, ["model", "level"]).rename(columns={"level": "removed"})

    @cached_table
    def short_histories(self) -> pd.DataFrame:
        """A row a protocol, model and number of items that each `history` was cut to."""
        table = summaries.wide(self.scores[self.scores["variant"] == "history"], ["protocol", "model", "level"])
        return table.astype({"level": int}).rename(columns={"level": "history"})

    @cached_table
    def shuffled_graph(self) -> pd.DataFrame:
        """A row a protocol and model: nDCG@10 with the `real` and the `shuffled` graph, their test and a `verdict`."""
        return summaries.shuffled_graph(self.tables["users"])

    @cached_table
    def by_history(self) -> pd.DataFrame:
        """nDCG@10 by the length of the training history, from `least` to `most`."""
        return summaries.by_history(self.users)

    @cached_table
    def by_popularity(self) -> pd.DataFrame:
        """The share of the positives found in a top 10, by the item's training interactions."""
        return summaries.by_popularity(summaries.plain(self.tables["items"]))

    @cached_table
    def lists(self) -> pd.DataFrame:
        """A row a set of lists: its test against our best model, what it lacks, and any sign of a `leak`."""
        return lists.summary(self.tables["lists"], self.users) if "lists" in self.tables else pd.DataFrame()

    @cached_table
    def exposure(self) -> pd.DataFrame:
        """A row a protocol and model: its top 10s' popularity, novelty and concentration. Older reports have none."""
        if "top" not in self.tables:
            return pd.DataFrame()
        return summaries.exposure(self.users, summaries.plain(self.tables["items"]).dropna(subset="shown"))

    @property
    def top(self) -> pd.DataFrame:
        """A row a model, protocol, user and `rank` up to 10: the item, and whether it is a `hit`."""
        return self.tables.get("top", pd.DataFrame()).copy(deep=False)

    @cached_table
    def user_segments(self) -> pd.DataFrame:
        """A row a protocol, model and segment of users, worst first: its nDCG, if that is `clear`ly low, and more."""
        return segments.of_users(self.tables)

    @cached_table
    def item_segments(self) -> pd.DataFrame:
        """Likewise for items: recall@10, and their share of the lists beside their share of the held-out choices."""
        return segments.of_items(self.tables)

    @cached_table
    def audiences(self) -> pd.DataFrame:
        """A row a model: nDCG@100 of the cold items' audiences, and how well reach predicts their size."""
        return summaries.audiences(self.tables["audiences"]) if "audiences" in self.tables else pd.DataFrame()

    @cached_table
    def launched_items(self) -> pd.DataFrame:
        """A row a model and item first chosen after the date of `calendar`: its real buyers against those foreseen."""
        return self.tables.get("launches", pd.DataFrame())

    @cached_table
    def launches(self) -> pd.DataFrame:
        """A row a model: the sums of `launched_items`, and the `ratio` of its hits to the most active users'."""
        return launches.summary(self.launched_items) if "launches" in self.tables else pd.DataFrame()

    @cached_table
    def faithfulness(self) -> pd.DataFrame:
        """A row a model, way of ranking paths and number deleted: the means of `Recommender.faithfulness`."""
        return summaries.faithfulness(self.tables["deletions"]) if "deletions" in self.tables else pd.DataFrame()

    @property
    def curves(self) -> pd.DataFrame:
        """Training's checks on validation, by `split` and `model`."""
        return self.tables.get("curves", pd.DataFrame()).copy()
