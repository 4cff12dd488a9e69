"""After a commit that changes only the rehearsals, give today's stamps to the runs that passed the check before it.

python -m tabvae_study.restamp HEAD~1
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from shutil import unpack_archive
from tempfile import TemporaryDirectory

from .experiments.catalogue import RECORDS
from .harness.records import book_folder, git, read_notes, record_path, recorded_keys, run_name, write_notes
from .harness.runs import workers
from .harness.staleness import stamps

OLD_CHECK = """
import json, sys
from tabvae_study.reproduce import faults, run_name, workers
with workers(-1):
    print(json.dumps({name: [run_name(key) for key, _ in faults(name)] for name in sys.argv[1:]}))
"""


def failing_at(commit: str, names: list[str]) -> dict[str, list[str]]:
    """The runs of today's records that the code of `commit` finds fault with."""
    with TemporaryDirectory() as folder:
        archive = Path(folder, "code.zip")
        git(book_folder().parent, "archive", "-o", str(archive), commit, "tabvae", "book/tabvae_study")
        unpack_archive(archive, folder)
        paths = {"PYTHONPATH": os.pathsep.join([folder, str(Path(folder, "book"))]), "TABVAE_BOOK": str(book_folder())}
        command = [sys.executable, "-P", "-c", OLD_CHECK, *names]
        return json.loads(subprocess.check_output(command, env=os.environ | paths))


def restamp(name: str, failing: list[str]) -> None:
    experiment, [example, *_] = RECORDS[name]
    keys, notes = [key for key in recorded_keys(name, example) if run_name(key) not in failing], read_notes(name)
    for key, stamp in zip(keys, stamps(experiment, keys), strict=True):
        note = notes[run_name(key)]
        note |= stamp | {"settings": stamp["settings"] | note["settings"]}
    write_notes(name, notes)
    print(f"{name}: {len(keys)} runs restamped, {len(failing)} left as they were.", flush=True)


if __name__ == "__main__":
    commit, *chosen = sys.argv[1:]
    names = chosen or [name for name in RECORDS if record_path(name).exists()]
    with workers(-1):
        for name, failing in failing_at(commit, names).items():
            restamp(name, failing)
