"""Picks values out of pmugate's JSON result."""

from __future__ import annotations

import json
from typing import Any, Dict

Row = Dict[str, Any]


def select(rows: list[Row], **wanted: object) -> list[Row]:
    found = [row for row in rows if all(row.get(key) == wanted[key] for key in wanted)]
    assert found, f"nothing has {wanted} in {rows}"
    return found


def only(rows: list[Row]) -> Row:
    assert len(rows) == 1, rows
    return rows[0]


class Result:
    """Keywords narrow a choice by any key of a row, as in count("INST_RETIRED.ANY", id=3)."""

    def __init__(self, text: str) -> None:
        self.json: Row = json.loads(text)

    def __getitem__(self, key: str) -> Any:
        return self.json[key]

    def counts(self, event: str, **where: object) -> list[Row]:
        return select(self["counts"], event=event, **where)

    def count(self, event: str, **where: object) -> Row:
        return only(self.counts(event, **where))

    def total(self, event: str, **where: object) -> Any:
        """The sum of the matching counts, which must all be ok."""
        rows = self.counts(event, **where)
        assert all(row["status"] == "ok" for row in rows), rows
        return sum(row["value"] for row in rows)

    def metrics(self, name: str, **where: object) -> list[Row]:
        return select(self["metrics"], name=name, **where)

    def metric(self, name: str, **where: object) -> Row:
        return only(self.metrics(name, **where))
