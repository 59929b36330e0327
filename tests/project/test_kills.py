import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
def test_a_few_kills_lose_no_label_and_leave_nothing_half_written():
    """In a process of its own, because one that has run Qt or torch is not safe to fork."""
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "15"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("3 kills") == 5
