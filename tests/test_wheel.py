import shutil
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).parents[1]


def test_a_wheel_holds_both_packages(tmp_path):
    source = tmp_path / "source"
    for folder in "tabvae", "book/tabvae_study":
        shutil.copytree(TOP / folder, source / folder)
    for name in "pyproject.toml", "README.md":
        shutil.copy(TOP / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed := tmp_path / "installed", "zip")

    command = [sys.executable, "-v", "-m", "tabvae_study.reproduce", "--help"]
    run = subprocess.run(command, cwd=installed, capture_output=True, text=True, check=True)
    assert "--check" in run.stdout and str(installed / "tabvae_study" / "experiments" / "catalogue.py") in run.stderr
    assert (installed / "tabvae_study" / "experiments" / "inference.R").exists()
