"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const rows = all(".change").map((row) => ({ row, text: row.textContent.toLowerCase(), ...row.dataset }));
let isPicked = () => true;

function filter() {
  const words = one("#search").value.toLowerCase().split(/\s+/);
  const kinds = new Set(all("nav :checked").map((box) => box.value));
  const unit = one("#unit")?.value;
  let shown = 0;
  for (const item of rows) {
    const fits =
      kinds.has(item.kind) &&
      (!unit || item.unit === unit) &&
      isPicked(item) &&
      words.every((word) => item.text.includes(word));
    if (item.row.hidden === fits) item.row.hidden = !fits;
    shown += fits;
  }
  for (const group of all(".module, #destructive, #other")) {
    group.hidden = !group.querySelector(".change:not([hidden])");
    if (shown < rows.length && group.matches(".module")) group.open = true;
  }
  one("#shown").textContent = shown === rows.length ? "" : `${shown} of ${rows.length} shown`;
}

function narrowTo(box, covers) {
  isPicked = box ? covers : () => true;
  one("#picked").textContent = box ? `✕ ${box.name} and what needs it` : "";
  one("#picked").hidden = !box;
  filter();
}

if (rows.length) {
  const graph = new Graph(one("#graph"), narrowTo);
  one("nav").addEventListener("input", filter);
  one("#picked").addEventListener("click", () => graph.pick(null));
  one("#unfold").addEventListener("click", ({ target }) => {
    const opens = target.textContent.startsWith("Unfold");
    for (const { row } of rows) row.open = opens && !row.hidden;
    if (opens) for (const group of all(".module")) group.open = true;
    target.textContent = opens ? "Fold all" : "Unfold all";
  });
}
