// On a narrow screen, nothing is left out of sight.

// The rows' cells, with a merged one standing in each place that it covers.
function grid(rows) {
  const places = rows.map(() => []);
  rows.forEach((row, top) => {
    for (const cell of row.cells) {
      let left = 0;
      while (places[top][left]) left++;
      for (const line of places.slice(top, top + cell.rowSpan)) {
        for (let k = 0; k < cell.colSpan; k++) line[left + k] = cell;
      }
    }
  });
  return places;
}

function nameCells(table) {
  const joined = (cells) => cells.map((cell) => cell.textContent.trim()).filter(Boolean).join(", ");
  const heads = grid([...table.querySelectorAll("thead tr")]);
  const rows = [...table.querySelectorAll("tbody tr")];
  grid(rows).forEach((cells, k) => {
    const name = joined(cells.filter((cell) => cell.tagName === "TH"));
    if (name) rows[k].dataset.name = name;
    cells.forEach((cell, column) => (cell.dataset.name = joined(heads.map((head) => head[column]))));
  });
  table.dataset.name = [...rows[0].querySelectorAll("th")].map((cell) => cell.dataset.name).filter(Boolean).join(", ");
}

function stackWideTables() {
  for (const table of document.querySelectorAll("article :is(.table-scroll, .pst-scrollable-table-container) > table")) {
    const frame = table.parentElement;
    table.classList.remove("stacked");
    if (innerWidth < 1000 && frame.scrollWidth > frame.clientWidth + 1) {
      nameCells(table);
      table.classList.add("stacked");
    }
  }
}

addEventListener("load", stackWideTables);
addEventListener("resize", stackWideTables);

// The drawer of contents closes once a heading is chosen.
addEventListener("click", (event) => event.target.closest("a")?.closest("dialog")?.close());
