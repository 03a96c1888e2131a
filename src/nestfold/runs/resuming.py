"""What a call takes over from the result that its run directory holds already."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nestfold.analyses.extra import Extra
from nestfold.results.record import Record
from nestfold.results.tables import FINAL_SELECTION
from nestfold.store.archive import to_json
from nestfold.store.directory import MODEL, finished_record
from nestfold.store.manifest import Manifest


def complete_record(folder: Path, manifest: Manifest, extras: Sequence[Extra]) -> Record | None:
    """The stored result, if this call would add nothing to it."""
    record = finished_record(folder, manifest)
    if record is None:
        return None
    lost_its_model = FINAL_SELECTION.name in record.table_names and not (folder / MODEL).exists()
    held = all(to_json(record.info.extras.get(e.name)) == to_json(vars(e)) for e in extras)
    return record if held and not lost_its_model else None


def merged(earlier: Record | None, record: Record) -> Record:
    """The extras of earlier calls stay."""
    if earlier is None:
        return record
    tables = {name: one.table(name) for one in (earlier, record) for name in one.table_names}
    extras = earlier.info.extras | record.info.extras
    info = replace(record.info, extras=extras, ledger=earlier.info.ledger)
    return replace(record, info=info, _tables=tables)
