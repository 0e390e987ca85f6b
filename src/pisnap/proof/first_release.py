"""A report as release 0.1 made it, so that what was saved with that release verifies."""

from typing import Any

from pisnap.config import Config
from pisnap.facts.history import History
from pisnap.query import Query
from pisnap.report.build import project
from pisnap.report.dto.base import Coverage, Model, Tokens
from pisnap.report.dto.report import Report


def project_as_first_released(history: History, query: Query, config: Config) -> Report:
    report = project(history, query, config)
    return Report.model_validate(_first_fields(report))


def _first_fields(value: Any) -> Any:
    """A model's required fields. All later ones have a default."""
    if not isinstance(value, Model):
        return tuple(map(_first_fields, value)) if isinstance(value, tuple) else value
    names = (name for name, field in type(value).model_fields.items() if field.is_required())
    fields = {name: _first_fields(getattr(value, name)) for name in names}
    if isinstance(value, Tokens | Coverage):
        # It looked for one-hour cache writes under a key that no log has.
        fields["cache_write_1h"] = None if isinstance(value, Tokens) else 0
    return fields
