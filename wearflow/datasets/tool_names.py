"""One tool, typed in several ways."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from wearflow.datasets.folder import natural_order


def spelt_as(names: Iterable[str], tools: Collection[str]) -> list[str]:
    """Letter case is forgiven, unless it tells two of the `tools` apart."""
    counts = Counter(tool.casefold() for tool in tools)
    spelling = {tool.casefold(): tool for tool in tools if counts[tool.casefold()] == 1}
    return [spelling.get(name.casefold(), name) for name in names]


def spelt_alike(names: Sequence[str], cuts: Sequence[int]) -> list[str]:
    """`t1` and `T1` are one tool, under the commoner spelling, unless they have a cut in common."""
    spellings: dict[tuple[str, int], set[str]] = defaultdict(set)
    for name, cut in zip(names, cuts, strict=True):
        spellings[name.casefold(), cut].add(name)
    apart = {folded for (folded, _), found in spellings.items() if len(found) > 1}
    counts = Counter(name for name in names if name.casefold() not in apart)
    commonest = {name.casefold(): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return spelt_as(names, commonest.values())


def misspelt(names: Iterable[str], tools: Collection[str]) -> tuple[str, str] | None:
    """A name that is no tool, and the tool it looks like, as when a spreadsheet has turned 007 into 7."""
    alike = {tuple(natural_order(tool)[0]): tool for tool in tools}
    for name in names:
        if name not in tools and (tool := alike.get(tuple(natural_order(name)[0]))):
            return name, tool
    return None
