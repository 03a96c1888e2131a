import re
from pathlib import Path

import pytest

import nestfold as nf
from nestfold.cli.spelling import RENAMED, in_command_terms
from nestfold.cli.study.family import FamilyKeys
from nestfold.cli.study.loading import flags_in_force
from nestfold.errors import Given, Option
from tests.releases.surface import COMMANDS

BESIDE_A_FILE = flags_in_force(Path("study.toml"), ())
ONLY_IN_PYTHON = {"level"}  # the command cannot set these, so it cannot set them wrong


def test_users_text_is_left_alone():
    advice = ("Use ", Option("outer", 4), ", or ", Option("aggregate", "pooled"), ".")
    message = ("The fold's column 'outer=4' is odd. ", advice)
    assert in_command_terms(message).endswith(
        "'outer=4' is odd. Use --outer 4, or --aggregate pooled."
    )
    assert in_command_terms(message, BESIDE_A_FILE).endswith('outer = 4, or aggregate = "pooled".')


@pytest.mark.parametrize(
    ("option", "flag", "key"),
    [
        (Option("groups"), "--group", "`group`"),
        (Option("task", "binary"), "--task binary", 'task = "binary"'),
        (Given("n_jobs", 0), "--jobs 0", "--jobs 0"),
        (Option("per_group", True), "--per-group", "per_group = true"),
        (Option("ignore_case", False), "--no-ignore-case", "ignore_case = false"),
        (Option("missing", "-"), "--missing=-", 'missing = "-"'),
        (Option("drop", "body mass"), "--drop 'body mass'", 'drop = "body mass"'),
    ],
)
def test_an_option_is_written_as_it_would_be_typed(option, flag, key):
    assert (in_command_terms(option), in_command_terms(option, BESIDE_A_FILE)) == (flag, key)


def test_a_flag_that_overrides_the_study_file_is_named_as_a_flag(nestfold, save):
    save()
    Path("study.toml").write_text('format = 1\ndata = "cohort.csv"\ntarget = "y"\nouter = 3')
    assert "Use --outer 60." in nestfold("plan study.toml --outer 99").err


def test_an_extras_own_option_is_never_called_a_flag(nestfold):
    Path("study.toml").write_text("extras.conservative_z.halvings = 0")
    assert "extras: halvings = 0 of" in nestfold("plan study.toml").err


def test_every_option_in_the_source_is_a_flag_or_a_key(nestfold):
    named = {
        name
        for path in Path(nf.__file__).parent.rglob("*.py")
        for name in re.findall(r'\b(?:Option|Given)\(\s*"(\w+)"', path.read_text("utf-8"))
    }
    helps = " ".join(nestfold(f"{command} --help").out for command in COMMANDS)
    known = FamilyKeys.model_fields.keys() | {
        flag.replace("-", "_") for flag in re.findall(r"--([a-z-]+)", helps)
    }
    assert {"outer", "header_row", "rope"} <= named
    assert {RENAMED.get(name, name) for name in [*named, *RENAMED]} - known <= ONLY_IN_PYTHON
