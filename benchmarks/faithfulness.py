"""How often a user's first recommendation leaves their top 10 when a method's top history items are removed.

python -m benchmarks.faithfulness MODEL [--users 2000] [--method attention ...]
"""

import argparse

from benchmarks.common import print_table
from core import Recommender

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--users", type=int, default=2000)
    parser.add_argument("--method", nargs="+", default=["attention", "contribution"])
    options = parser.parse_args()
    table = Recommender.load(options.model).faithfulness(options.users, options.method)
    shares = table.pivot_table("drops_out", "method", "top").add_prefix("top ")
    print_table(f"Drops out, {table.user_id.nunique():,} users", shares.reset_index())
