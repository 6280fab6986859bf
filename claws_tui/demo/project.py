"""The files of the small shop that the demo's team works on."""

README = """\
# shopflow

A very small shop.

Features: a catalogue.
"""

START = {
    "README.md": README,
    ".gitignore": "__pycache__/\n",
    "AGENTS.md": "Prices are whole cents. Run the tests with `python -m unittest`.\n",
    "shop/__init__.py": "",
    "shop/catalogue.py": 'PRICES = {"tea": 450, "mug": 1200, "scone": 325}\n',
    "tests/__init__.py": "",
    "tests/test_catalogue.py": """\
import unittest

from shop.catalogue import PRICES


class Catalogue(unittest.TestCase):
    def test_prices_are_cents(self):
        self.assertTrue(all(isinstance(price, int) for price in PRICES.values()))
""",
}

# The mistake that the check catches, and its fix.
WRONG_TOTAL = "PRICES[item] for item in items"
RIGHT_TOTAL = "PRICES[item] * quantity for item, quantity in items.items()"

ORDERS = f'''\
from shop.catalogue import PRICES


class Orders:
    """Every order that has been placed."""

    def __init__(self):
        self._placed = []

    def place(self, customer, items):
        total = sum({WRONG_TOTAL})
        self._placed.append({{"id": len(self._placed) + 1, "customer": customer, "total": total}})

    def history(self, customer):
        return [order for order in reversed(self._placed) if order["customer"] == customer]
'''

TEST_ORDERS = """\
import unittest

from shop.orders import Orders


class History(unittest.TestCase):
    def test_total_counts_quantities(self):
        orders = Orders()
        orders.place("c1", {"tea": 2, "scone": 1})
        self.assertEqual(orders.history("c1")[0]["total"], 1225)
"""

PAGE = '''\
def render(orders):
    """The order history page: one line an order."""
    lines = [f"#{order['id']}  ${order['total'] / 100:.2f}" for order in orders]
    return "\\n".join(lines) or "No orders yet."
'''

TEST_PAGE = """\
import unittest

from shop.page import render


class Page(unittest.TestCase):
    def test_lines(self):
        self.assertEqual(render([{"id": 7, "total": 450}]), "#7  $4.50")

    def test_empty(self):
        self.assertEqual(render([]), "No orders yet.")
"""

TEST_FLOW = """\
import unittest

from shop.orders import Orders
from shop.page import render


class Flow(unittest.TestCase):
    def test_a_customer_sees_only_their_own_orders_newest_first(self):
        orders = Orders()
        orders.place("c1", {"tea": 2})
        orders.place("c2", {"scone": 1})
        orders.place("c1", {"mug": 1})
        self.assertEqual(render(orders.history("c1")), "#3  $12.00\\n#1  $9.00")
"""
