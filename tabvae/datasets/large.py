"""The data sets that are too large or too restricted to ship."""

import gzip
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
from sklearn.datasets import fetch_openml

from ..storage import atomic

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
MNIST_SHA256 = {  # of the decompressed bytes, since mirrors compress differently
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
}
EEDI_URL = "https://dqanonymousdata.blob.core.windows.net/neurips-public/data.zip"
EEDI_SHA256 = "c7f01672360f1adeb3cf9507d72455d7be035bf897e4a167293e8938049800e1"
EEDI_TABLE = "data/train_data/train_task_3_4.csv"
EEDI_SUBSET = [f"eedi/test_{part}_task_4_more_splits.csv.gz" for part in ("public", "private")]
EEDI_COLUMNS = ["UserId", "QuestionId", "IsCorrect"]
PHYSIONET_URL = (
    "https://raw.githubusercontent.com/Linusaronsson/AFA-Benchmark/a07c8a3b6bf2527f66853e87b1929396e08e0501"
    "/extra/data/misc/physionet.csv"
)
PHYSIONET_SHA256 = "daca2ea78d228b93488f68938ab667a31e683adcbe916b77769633bc297aad91"

DAMAGE = (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile)


def cache_folder() -> Path:
    return Path(os.environ.get("TABVAE_CACHE") or pooch.os_cache("tabvae"))


def local_copy(name: str) -> Path | None:
    folders = [os.environ.get("TABVAE_DATA"), cache_folder() / "data"]
    return next((Path(folder, name) for folder in folders if folder and Path(folder, name).exists()), None)


def fetch(name: str, url: str, read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """Read the local copy of `name`, or download it. A download is kept only once `read` has accepted it."""
    path = local_copy(name)
    try:
        if path:
            return read(path)
        target = cache_folder() / "data" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic(target) as temporary:
            pooch.HTTPDownloader(progressbar=True)(url, str(temporary), None)
            return read(temporary)
    except DAMAGE as error:
        problem = f"{path} is truncated or is the wrong file" if path else "The download failed"
        raise OSError(f"{problem} ({error}). {advice(name, url)}") from error


def advice(name: str, source: str) -> str:
    return f"Get {source}, and put it at {name} inside the folder that the TABVAE_DATA environment variable names."


def require_digest(found: str, expected: str) -> None:
    if found != expected:
        raise ValueError(f"its sha256 is {found[:12]}…, not {expected[:12]}…")


def read_mnist() -> pd.DataFrame:
    def images(name: str) -> pd.DataFrame:
        def read(path: Path) -> pd.DataFrame:
            data = gzip.decompress(path.read_bytes())
            require_digest(hashlib.sha256(data).hexdigest(), MNIST_SHA256[name])
            return pixel_frame(np.frombuffer(data, np.uint8, offset=16).reshape(-1, 784))

        return fetch(f"mnist/{name}", MNIST_URL + name, read)

    return pd.concat(map(images, MNIST_SHA256), ignore_index=True)


def pixel_frame(images: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(images.astype(np.float32) / 255).add_prefix("pixel_")


def read_eedi() -> pd.DataFrame:
    """One row a student and one column a question: from the challenge's archive, or else from its task 4 test files."""

    def read_archive(path: Path) -> pd.DataFrame:
        require_digest(pooch.file_hash(str(path)), EEDI_SHA256)
        with zipfile.ZipFile(path) as archive, archive.open(EEDI_TABLE) as file:
            return pd.read_csv(file, usecols=EEDI_COLUMNS)

    if local_copy("eedi/data.zip") or not all(map(local_copy, EEDI_SUBSET)):
        answers = fetch("eedi/data.zip", EEDI_URL, read_archive)
    else:
        source = f"the file of that name in {EEDI_URL}, gzipped"
        answers = pd.concat(fetch(name, source, lambda p: pd.read_csv(p, usecols=EEDI_COLUMNS)) for name in EEDI_SUBSET)
    table = answers.pivot_table("IsCorrect", "UserId", "QuestionId", aggfunc="last")
    return table.astype(pd.CategoricalDtype([0, 1])).add_prefix("question_").rename_axis(columns=None)


def read_physionet() -> pd.DataFrame:
    """One row for each stay in intensive care. A local copy may be gzipped."""

    def read(path: Path) -> pd.DataFrame:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        require_digest(hashlib.sha256(data).hexdigest(), PHYSIONET_SHA256)
        return pd.read_csv(io.BytesIO(data), dtype=float).astype({"Outcome": int}).astype({"Outcome": "category"})

    return fetch("physionet.csv.gz" if local_copy("physionet.csv.gz") else "physionet.csv", PHYSIONET_URL, read)


def read_kin8nm() -> pd.DataFrame:
    help_text = advice("kin8nm.txt", "OpenML data set 189 as text (9 numbers a line, spaces between, no header)")
    path = local_copy("kin8nm.txt")
    try:
        values = np.loadtxt(path) if path else fetch_openml(data_id=189, data_home=cache_folder()).frame.to_numpy(float)
        if values.shape != (8192, 9) or round(values[:, -1].mean(), 4) != 0.7143:
            raise ValueError(f"expected 8192 rows of 9 with a target mean of 0.7143, found shape {values.shape}")
    except DAMAGE as error:
        raise OSError(f"Could not read {path or 'Kin8nm from OpenML'} ({error}). {help_text}") from error
    return pd.DataFrame(values, columns=[f"theta{j}" for j in range(1, 9)] + ["y"])
