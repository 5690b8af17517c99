import pytest


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def pairs():
    """A dataset's interactions by id, each with its other values."""

    def pairs(data):
        rows = data.interactions.itertuples(index=False)
        return {(data.users.index[user], data.items.index[item]): tuple(rest) for user, item, *rest in rows}

    return pairs


@pytest.fixture
def facts():
    """A dataset's triples as text: items by id after a #, entities by name."""

    def facts(data):
        def node(is_item, position):
            return f"#{data.items.index[position]}" if is_item else data.entities["name"].iloc[position]

        return sorted(
            f"{node(t.head_is_item, t.head)} {data.relations[t.relation]} {node(t.tail_is_item, t.tail)}"
            for t in data.triples.itertuples()
        )

    return facts
