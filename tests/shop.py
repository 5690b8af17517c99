"""Two exports as a small shop's software would write them. Customers keep to one brand."""

import re

import numpy as np
import pandas as pd

FILM_WORDS = re.compile(r"\b(film|movie|director|actor|watch|viewer|cinema)", re.IGNORECASE)
BRANDS = ["Arvo", "Bellweather", "Cinder & Co", "Dunmore"]
GOODS = {"Kettle": "Brewing", "Grinder": "Brewing", "Mug": "Tableware", "Jug": "Tableware", "Tin": "Storage"}


def write_exports(folder):
    """Returns the paths of orders.csv, with one order repeated and one with no customer, and products.csv."""
    random = np.random.default_rng(0)
    products = pd.DataFrame(
        (f"{brand[0]}-{number:03}", f"{brand} {good}", brand, category, f"{9 + 7 * number}.50")
        for brand in BRANDS
        for number, (good, category) in enumerate(GOODS.items())
    ).set_axis(["SKU", "Product Name", "Brand", "Category", "Price"], axis=1)
    bought = [
        (f"C{customer:03}", sku)
        for customer in range(40)
        for sku in random.permutation(products["SKU"][products["Brand"] == BRANDS[customer % 4]])[: 2 + customer % 3]
    ]
    orders = pd.DataFrame([*bought, bought[0], ("", "A-000")], columns=["Customer ID", "SKU"])
    orders.insert(0, "Order No", orders.index + 1001)
    orders["Order Date"] = pd.date_range("2024-01-05", periods=len(orders)).strftime("%Y-%m-%d")
    paths = folder / "orders.csv", folder / "products.csv"
    for table, path in zip((orders, products), paths, strict=True):
        table.to_csv(path, index=False)
    return paths
