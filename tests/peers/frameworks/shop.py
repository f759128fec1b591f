"""What the shop assistant does, whichever framework it is written in."""

import os
from pathlib import Path

INSTRUCTIONS = "You help with the shopping."


def price(item: str) -> str:
    """Looks up what an item costs."""
    return f"{item} costs {len(item)}"


def transfer(to: str) -> str:
    """Leaves a line in the ledger, so that a test can count the payments."""
    with Path(os.environ["PEER_LEDGER"]).open("a") as ledger:
        print(to, file=ledger)
    return f"paid {to}"
