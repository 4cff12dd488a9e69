"""Show that the chapters' checks fail for each of five deliberate faults. Run it with `make mutations`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).parents[1]

# The chapter that must notice, the file to spoil, and the text to replace in it.
FAULTS = {
    "attention that ignores its keys": (
        "models",
        "models/lewis/attention.py",
        "attention(q, k, v,",
        "attention(q, 0 * k, v,",
    ),
    "a reward with its sign flipped": ("acquisition", "acquisition/plan.py", "= REWARDS[", "= -REWARDS["),
    "masking switched off": (
        "masking",
        "conformal/masking.py",
        "hidden(X_cal[usable], pattern)",
        "X_cal[usable]",
    ),
    "a conformal rank that is far too low": ("oracle", "conformal/scores.py", "* (n + 1))", "* (n + 1) / 2)"),
    "a shuffled imputation": (
        "imputation",
        "imputer.py",
        "filled = self._fill(frame, x,",
        "filled = self._fill(frame, x[torch.randperm(len(x))],",
    ),
}


def failed_assertion(chapter: str, file: str, old: str, new: str) -> str | None:
    """The first assertion that fails in the chapter, with the fault put into a copy of the package."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("tabvae", "book"):
            shutil.copytree(TOP / part, Path(folder, part))
        path = Path(folder, "tabvae", file)
        source = path.read_text(encoding="utf-8")
        if source.count(old) != 1:
            raise SystemExit(f"{file} must hold {old!r} exactly once; update this fault.")
        path.write_text(source.replace(old, new), encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "--nbval", "-x", "--color=no", f"book/{chapter}.ipynb"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([folder, str(Path(folder, "book"))]),
            "TABVAE_CACHE": str(Path(folder, "cache")),
        }
        output = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    line = re.search(r"-+> *\d+ +(.*)", output)
    return line[1] if line and "AssertionError" in output else None


if __name__ == "__main__":
    missed = 0
    for name, fault in FAULTS.items():
        assertion = failed_assertion(*fault)
        print(f"Caught {name}, in {fault[0]}: {assertion}" if assertion else f"MISSED {name}", flush=True)
        missed += not assertion
    sys.exit(missed)
