"""How often the sample's model-written directors agree with independent knowledge graphs.

python -m benchmarks.sample_credits GRAPH.tsv [GRAPH.tsv ...]     (columns item_id, relation, entity)
"""

import sys

import pandas as pd


def directors(facts: pd.DataFrame) -> pd.Series:
    """Each film's directors, ignoring case, accents, spaces and punctuation."""
    facts = facts[facts.relation == "director"]
    names = facts.entity.str.normalize("NFKD").str.lower().str.replace("[^a-z]", "", regex=True)
    return names.astype(object).groupby(facts.item_id).agg(set)


if __name__ == "__main__":
    ours = directors(pd.read_csv("assets/sample/knowledge.csv", dtype=str))
    for path in sys.argv[1:]:
        theirs = directors(pd.read_csv(path, sep="\t", dtype=str))
        both = ours.index.intersection(theirs.index)
        share = sum(bool(ours[film] & theirs[film]) for film in both) / len(both)
        same = sum(ours[film] == theirs[film] for film in both) / len(both)
        print(f"{path}: {len(both)} films, {share:.1%} share a director, {same:.1%} list exactly the same")
