import re

from pageshape.cli import cli


def test_the_help_lists_every_command_once_under_a_job(run):
    shown = run("--help").out
    listed = re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE)
    assert sorted(listed) == sorted(cli.commands) and shown.index("Get pages:") < shown.index("Research:")
