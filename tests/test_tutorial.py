"""The tutorial's blocks, run in order as a reader would."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


def test_tutorial_runs_and_shows_what_it_says(tmp_path):
    def run(program, *arguments):
        command = [Path(sys.executable).parent / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    script, printed = "", ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.S):
        if language == "yaml":
            (tmp_path / "first.yaml").write_text(block)
        elif language == "sh":
            printed += "".join(run(*shlex.split(line)) for line in block.splitlines())
        else:
            script += block
    assert "2/3" in printed
    measured, error = map(
        float, re.search(r"= (\S+) ± (\S+)", run("python", "-c", script)).groups()
    )
    assert abs(measured - 2 / 3) < 4 * error + 0.01  # 0.01 for what is left of the approach to λ
    assert (tmp_path / "first.png").exists()
    assert (tmp_path / "results/first/report.html").exists()
    assert "with the fitted exponent" in (tmp_path / "workflow.html").read_text("utf-8")
