"""Writes the shipped price table from the pinned genai-prices and the supplement."""

from datetime import UTC, datetime
from pathlib import Path

from pisnap.prices.export import make_table

TABLE = Path(__file__).parent.parent / "src" / "pisnap" / "prices" / "table.json"

if __name__ == "__main__":
    TABLE.write_bytes(make_table(datetime.now(UTC).date()))
