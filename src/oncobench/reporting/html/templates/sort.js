// Clicking a header sorts by its column, and clicking again reverses. Empty cells sort last.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((header) => header.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const compare = (a, b) => {
        if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
        if (a.dataset.value && b.dataset.value) return sign * (a.dataset.value - b.dataset.value);
        return sign * a.textContent.localeCompare(b.textContent);
      };
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
    });
  });
}
