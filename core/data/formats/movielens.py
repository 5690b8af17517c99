"""GroupLens's MovieLens: the `::` files of 1M and 10M, and the CSV files of later releases."""

from core.data.formats.folder import Folder, read_bare
from core.data.formats.imdb import add_credits
from core.data.importing import read_sheet
from core.data.reading.files import suffix
from core.data.reading.tables import read_table
from core.data.sources import Sources


def read_movielens(folder: Folder) -> Sources:
    ratings = folder.need("ratings.dat", "ratings.csv")
    if suffix(ratings) == ".dat":
        sources = Sources(read_bare(ratings, ["user", "item", "rating", "timestamp"], "::"))
    else:
        sources = Sources(read_sheet("interactions", ratings))
    if file := folder.find("movies.dat", "movies.csv"):
        headings = ["movieId", "title", "genres"]
        movies = read_bare(file, headings, "::") if suffix(file) == ".dat" else read_table(file)
        sources.add_items(movies, {"item": "movieId", "name": "title"}, ["genres"])
        add_credits(sources, movies.rows, folder)
    if file := folder.find("knowledge.tsv", "knowledge.csv"):
        sources.knowledge.append(read_sheet("knowledge", file))
    return sources
