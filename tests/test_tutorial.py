"""The commands of docs/tutorial.md, in one shell, against the answers that it shows."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.samples import needs_manuals
from tests.servers import unused_port

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
NEXT = "=== next command ==="


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def pattern(shown):
    """Spacing is free, `…` is anything, and so are times, scores and an id that opens a row."""
    words = [
        ".*" if word == "…" else r"[\d.]+" if re.fullmatch(r"\d+\.\d+", word) else re.escape(word)
        for word in re.sub(r"^ +\d+ ", "", shown).split()
    ]
    return " +".join(words).replace(" +.*", ".*").removeprefix(".* +")


@pytest.mark.slow
@needs_manuals
def test_every_command_works_and_prints_what_is_shown(tmp_path):
    ports = {shown: str(unused_port()) for shown in ("8101", "8102", "8103")}
    text = re.sub("810[123]", lambda port: ports[port[0]], TUTORIAL.read_text("utf-8"))
    (tmp_path / "hook.py").write_text(*blocks(text, "python"))
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(blocks(text, "console")))[1:]]
    script = "".join(
        f"{command}\n{'sleep 2' if command.endswith('&') else ''}\necho {NEXT}\n" for command, *_ in steps
    )
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            printed, _ = shell.communicate(timeout=600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, printed
    for (command, *shown), answer in zip(steps, printed.split(NEXT)[:-1], strict=True):
        for line in shown:
            assert re.search(pattern(line), answer), f"{command} did not print {line!r}, but:\n{answer}"
