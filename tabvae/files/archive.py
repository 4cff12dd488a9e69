"""The zip archive of a workbook, whose parts are mostly XML."""

import copy
import shutil
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from lxml import etree

Element = Any
Changes = dict[str, Element | None]
"""Some parts' new content. None removes a part."""

MOST_MEGABYTES = 250


class Archive(ZipFile):
    """A part's name is matched in any letter case."""

    def __init__(self, content: bytes) -> None:
        super().__init__(BytesIO(content))
        if (megabytes := sum(part.file_size for part in self.infolist()) / 1e6) > MOST_MEGABYTES:
            raise ValueError(f"it unpacks to {megabytes:,.0f} MB, and the limit is {MOST_MEGABYTES}; save it as CSV")
        if damaged := self.testzip():  # as is any part that is larger than it claims
            raise ValueError(f"its part {damaged} is damaged")

    def parsed(self, name: str) -> Element:
        part = {part.casefold(): part for part in self.namelist()}[name.casefold()]
        return etree.fromstring(self.read(part), etree.XMLParser(resolve_entities=False, huge_tree=True))

    def copy(self, path: Path, changes: Changes) -> None:
        changes = {name.casefold(): root for name, root in changes.items()}
        with ZipFile(path, "w") as archive:
            for part in self.infolist():
                if (name := part.filename.casefold()) not in changes:
                    with self.open(part) as source, archive.open(copy.copy(part), "w") as target:
                        shutil.copyfileobj(source, target)
                elif (root := changes[name]) is not None:
                    archive.writestr(copy.copy(part), etree.tostring(root, xml_declaration=True, encoding="UTF-8"))
