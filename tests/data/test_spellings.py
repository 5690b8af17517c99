"""A file as people really save it gives the clean file's dataset, or a message that names the cause."""

import gzip
import io
import json
import zipfile

import pandas as pd
import pytest

from core import Dataset, KparError, import_tables

CLEAN = """user_id,item_id,rating,timestamp
007,Amélie,4.5,2024-01-31
7,NA,3,2024-02-01
null,1e5,2.5,2024-03-15
NA,Amélie,1,2023-12-25
"""
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"user_id": str, "item_id": str}, keep_default_na=False)
DATES = pd.to_datetime(FRAME["timestamp"])


def with_dates(dates):
    return FRAME.assign(timestamp=dates).to_csv(index=False)


def binary(writer):
    buffer = io.BytesIO()
    writer(buffer)
    return buffer.getvalue()


def two_sheets(buffer):
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Cover")
        FRAME.assign(timestamp=DATES).to_excel(book, sheet_name="Orders", index=False, startrow=2, startcol=1)


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("export/orders.csv", CLEAN)


SPELLINGS = {
    "semicolons and decimal commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "tabs misnamed.csv": CLEAN.replace(",", "\t"),
    "byte-order mark.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "windows-1252.csv": CLEAN.encode("cp1252"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "headings.CSV": "User ID,movieId,RATING,Order Date\n" + BODY,
    "stray spaces.csv": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "quotes and spaces.csv": "".join('"' + line.replace(",", '" , "') + '" \n' for line in CLEAN.splitlines()),
    "empty rows.csv": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title.csv": "Ratings; all of them, by day\nExported,2024-04-01\n\n" + CLEAN,
    "sep line.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator.csv": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "rule, second header and total.csv": f"{HEADER}\n--,--,--,--\n{BODY}{HEADER}\nTotal,4,11,\n",
    "rows reversed.csv": FRAME[::-1].to_csv(),
    **{
        f"dates {number}.csv": with_dates(DATES.dt.strftime(style))
        for number, style in enumerate(
            [
                *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y"),
                *("%d-%b-%y", "%m/%d/%Y 12:00 AM", "%Y-%m-%dT05:30:00+05:30", "%Y-%m-%d 00:00:00 UTC"),
            ]
        )
    },
    "seconds.csv": with_dates([1706659200, 1706745600, 1710460800, 1703462400]),
    "milliseconds.csv": with_dates([1706659200000, 1706745600000, 1710460800000, 1703462400000]),
    "spreadsheet days.csv": with_dates([45322, 45323, 45366, 45285]),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": binary(zipped),
    "typed.parquet": binary(FRAME.assign(timestamp=DATES).to_parquet),
    "second sheet.xlsx": binary(two_sheets),
    "lines.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "array.json": json.dumps(FRAME.to_dict("records"), indent=1),
}


def test_the_clean_file_keeps_its_ids_and_values(write, pairs):
    assert pairs(Dataset.from_tables(write("clean.csv", CLEAN))) == {
        ("007", "Amélie"): (4.5, 1706659200),
        ("7", "NA"): (3, 1706745600),
        ("null", "1e5"): (2.5, 1710460800),
        ("NA", "Amélie"): (1, 1703462400),
    }


@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_gives_the_same_dataset(name, write):
    assert Dataset.from_tables(write(name, SPELLINGS[name])).digest == Dataset.from_tables(FRAME).digest


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a,x,4,01/01/2024\nb,x,4,01/02/2024", "row 4: the timestamp '01/02/2024' may be day or month first"),
        ("a,x,4,13/01/2024\nb,x,4,01/13/2024", "row 4: the timestamp '01/13/2024' is not day first"),
        ("a,x,4,2024-01-01\nb,x,4,10:30", "row 4: the timestamp '10:30' is not a date"),
        ("a,x,4,2024-02-30", "row 3: the timestamp '2024-02-30' is not a date"),
        ("a,x,4,2024-13-01", "row 3: the timestamp '2024-13-01' is not a date"),
        ("a,x,4,1\n\nb,x,good,1", "row 5: the rating 'good' is not a number"),
        ('a,x,"1,250",1', "row 3: the rating '1,250' may be thousands"),
        ("a,x,4,1\nb,x,4,5,1", "row 4: 5 cells for 4 columns"),
        ('a,"x,4,1\nb,x,4,1\nc,"y",4,1', "row 3: a quoted cell is not closed"),
        ("", "has no rows"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_row(body, message, write):
    with pytest.raises(KparError, match=f"^orders.csv,? {message}"):
        Dataset.from_tables(write("orders.csv", f"A title\n{HEADER}\n{body}\n"))


@pytest.mark.parametrize(("day_first", "seconds"), [(True, 1706745600), (False, 1704153600)])
def test_an_option_settles_ambiguous_dates(day_first, seconds, write, pairs):
    data, _ = import_tables(write("orders.csv", "user,item,date\na,x,01/02/2024\n"), day_first=day_first)
    assert pairs(data) == {("a", "x"): (seconds,)}


@pytest.mark.parametrize("cell", ['"Weird Al" Yankovic', '"""Weird Al"" Yankovic"'])
def test_tab_separated_quotes_may_be_literal_or_not(cell, write, facts):
    knowledge = write("facts.tsv", f"item_id\trelation\tentity\nNA\tactor\t{cell}\n")
    assert facts(Dataset.from_tables(FRAME, knowledge)) == ['#NA actor "Weird Al" Yankovic']


def test_typed_ids_become_their_digits(write):
    frame = pd.DataFrame({"user_id": [10, 2, 2**62 + 1], "item_id": [1e12, 5.0, None]})
    data = Dataset.from_tables(frame.assign(item_id=[7, "007", "x"]))
    assert list(data.users.index) == ["2", "10", str(2**62 + 1)]
    assert list(data.items.index) == ["7", "007", "x"]
    assert list(Dataset.from_tables(frame).items.index) == ["5", "1000000000000"]
    assert list(Dataset.from_tables(write("a.jsonl", '{"user": {"id": 1e5}, "item": 7}')).users.index) == ["1e5"]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.xlsx", "a.parquet", "a.jsonl", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\x00 broken", gzip.compress(CLEAN.encode())[:-12]])
def test_a_broken_file_is_refused_by_name(name, content, write):
    with pytest.raises(KparError, match=name):
        Dataset.from_tables(write(name, content))
