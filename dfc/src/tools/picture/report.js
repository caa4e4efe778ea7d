for (const head of document.querySelectorAll("th")) {
  head.addEventListener("click", () => {
    const body = head.closest("table").tBodies[0];
    const isText = head.cellIndex === 0;
    const before = head.getAttribute("aria-sort");
    const ascends = before ? before === "descending" : isText;
    for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", ascends ? "ascending" : "descending");
    const key = (row) => row.cells[head.cellIndex].dataset.key;
    const compare = (one, other) => (isText ? key(one).localeCompare(key(other)) : key(one) - key(other));
    for (const row of [...body.rows].sort((one, other) => (ascends ? compare(one, other) : compare(other, one)))) {
      body.append(row);
    }
  });
}
