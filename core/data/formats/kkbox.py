"""KKBox's listens, from the WSDM Cup 2018. `target`, 1 for a song played again, becomes the rating."""

import re

from core.data.formats.folder import Folder
from core.data.item_facts import column_facts
from core.data.reading.tables import read_table
from core.data.sources import Sources

_FACTS = {"artist": "artist_name", "genre": "genre_ids"} | {r: r for r in ("composer", "lyricist", "language")}
# "Axwell /\ Ingrosso" and "AC/DC" are one name each, and "N/A" and "V/A" are not two.
_BETWEEN_PEOPLE = re.compile(r"[;、]|(?<!/)\\|/(?!\\)(?<!\bAC/)(?<!\b[NV]/)")


def read_kkbox(folder: Folder) -> Sources:
    listens = read_table(folder.need("train.csv")).select(user="msno", item="song_id", rating="target")
    songs = read_table(folder.need("songs.csv")).select(item="song_id", **_FACTS)
    sources = Sources(listens, songs)
    for role in _FACTS:
        column = songs.rows.pop(role)
        if role == "language":
            column = column.str.removesuffix(".0").replace("-1", "")
        elif role != "genre":
            column = column.str.replace(_BETWEEN_PEOPLE, "|", regex=True)
        sources.facts.append(column_facts(songs.rows["item"], column, "|"))
    if file := folder.find("song_extra_info.csv"):
        sources.item_names = read_table(file).select(item="song_id", name="name")
    return sources
