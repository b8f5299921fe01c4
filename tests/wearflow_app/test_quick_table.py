import io
import random

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wearflow_app.terminal.quick_table import QuickTable

CELLS = ["", "7", "12.5 (3–40)", "two\nlines", "工具", "[red]", "a remark of several words"]


def drawn(kind, seed):
    chance = random.Random(seed)
    sides = [chance.choice(["left", "right"]) for _ in range(chance.randint(1, 5))]
    table = kind(
        *(
            Column(chance.choice(CELLS), justify=side, overflow=chance.choice(["fold", "ellipsis"]))
            for side in sides
        ),
        title=chance.choice(CELLS),
        min_width=chance.choice([0, 40]),
        padding=chance.choice([(0, 0), (0, 1)]),
        box=box.SIMPLE_HEAD,
    )
    for _ in range(chance.randint(0, 4)):
        table.add_row(*(chance.choice([str, Text])(chance.choice(CELLS)) for _ in sides))
    console = Console(file=io.StringIO(), width=chance.randint(30, 80), markup=False)
    console.print(table)
    return console.file.getvalue()


def test_it_draws_what_rich_draws_at_any_width():
    for seed in range(200):
        assert drawn(QuickTable, seed) == drawn(Table, seed), seed
