"""The package works once installed, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PARABOLA

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_builds_every_format(source, tool, tmp_path):
    pip, site = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("derive_handouts-*.whl")
    else:
        tool("git")
        package = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else pytest.skip("not a git checkout")
    subprocess.run([*pip, "install", "--no-deps", "--target", site, package], check=True)
    (tmp_path / "p.toml").write_text(PARABOLA)
    script = (
        "import derive, derive.files; print(derive.files.TEMPLATES); derive.new('q.toml');"
        "assert derive.build('p.toml', 'q.toml', formats='html,tex,pdf,md').ok"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert Path(printed.strip()) == site / "derive" / "templates"
    assert "0.72" in (tmp_path / "out" / "p.tex").read_text()
