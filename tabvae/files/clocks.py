"""Clock times and durations as text, such as 08:30, 8:30 PM or 26:05:00. Both are read as durations."""

import pandas as pd

CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?( ?[AaPp][Mm])?"


def read(text: pd.Series) -> pd.Series:
    hours, minutes, seconds, fraction, half = (part for _, part in text.str.extract(CLOCK).fillna("").items())
    hours = hours.astype(int)
    hours = hours.where(half == "", hours % 12 + 12 * half.str.contains("[Pp]").astype(int))
    seconds = ("0" + seconds + "." + fraction).astype(float)
    return pd.to_timedelta(3600 * hours + 60 * minutes.astype(int) + seconds, "s")


def spell(values: pd.Series, like: pd.Series) -> list[str]:
    """The values with the padding, the seconds and the kind of clock that the cells `like` have."""
    parts = like.str.extract(CLOCK).fillna("")
    padding, has_seconds, decimals = parts[0].str.len().min(), (parts[2] != "").any(), parts[3].str.len().max()
    half, cells = parts[4].max(), []
    for value in values:
        minutes, seconds = divmod(round(value.total_seconds(), decimals), 60)
        hours, minutes = divmod(int(minutes), 60)
        ending = f":{seconds:0{2 + decimals + bool(decimals)}.{decimals}f}" if has_seconds else ""
        if half:
            letter = "AP"[hours >= 12] if half.isupper() else "ap"[hours >= 12]
            hours, ending = (hours - 1) % 12 + 1, ending + half[:-2] + letter + half[-1]
        cells.append(f"{hours:0{padding}}:{minutes:02}{ending}")
    return cells
