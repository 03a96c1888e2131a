"""A later release may add to the public names, arguments and flags, but take none away."""

import json

import pytest

import nestfold as nf
from tests.releases.surface import surface
from tests.releases.write import HERE


@pytest.fixture(scope="module")
def present(tmp_path_factory):
    return surface(tmp_path_factory.mktemp("surface") / "run")


def lost(old, new, path=()):
    for name, was in old.items():
        place = (*path, name)
        if name not in new:
            yield f"{' > '.join(place)} is gone"
        elif isinstance(was, dict):
            yield from lost(was, new[name], place)
        elif was != new[name]:
            yield f"{' > '.join(place)} was {was}, is {new[name]}"
    for name in new.keys() - old.keys() if old else ():
        added = new[name]
        if isinstance(added, str) and "=" not in added and not added.startswith("var_"):
            yield f"{' > '.join((*path, name))} is new, and has no default"


@pytest.mark.parametrize("part", ["names", "attributes", "flags"])
@pytest.mark.parametrize("path", sorted(HERE.glob("*/surface.json")), ids=lambda p: p.parent.name)
def test_nothing_public_is_lost(path, part, present):
    assert list(lost(json.loads(path.read_text())[part], present[part])) == []


def test_the_error_is_a_value_error_of_a_cause_and_a_remedy():
    error = nf.NestfoldError("The cause.", "The remedy.")
    assert isinstance(error, ValueError)
    assert str(error) == "The cause.\nThe remedy."
