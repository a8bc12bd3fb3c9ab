"""A pandas job whose peak comes from a few lines."""

import importlib
from typing import Any

ROWS = 2_000_000
np: Any = importlib.import_module("numpy")
pd: Any = importlib.import_module("pandas")


def load() -> Any:
    random = np.random.default_rng(1)
    prices = random.random((ROWS, 4))
    orders = pd.DataFrame(prices, columns=["net", "tax", "fee", "tip"])
    orders["shop"] = random.integers(0, 1000, ROWS)
    return orders


def enrich(orders: Any) -> Any:
    shops = pd.DataFrame({"shop": range(1000), "rate": np.linspace(0, 1, 1000)})
    joined = orders.merge(shops, on="shop")
    return joined.sort_values("net")


enrich(load())
