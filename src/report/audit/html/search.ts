// Search and sorting. They only hide and reorder what is on the page already, so the page is complete without them.

import { html } from "../../html/markup.ts";

export const SEARCH_BOX = html`<div id="finder" hidden><input type="search" aria-label="Find a workload, pod or node" placeholder="Find a workload, pod or node"> <span role="status" class="muted"></span></div>`;

export const SCRIPT = html`
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [box, status] = all("#finder > *");
const MOST_OPENED = 5;
const texts = new WeakMap();
const textOf = (row) =>
  texts.get(row) ?? texts.set(row, [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase()).get(row);
let openBefore;

function search() {
  // A pod's name has a suffix that its workload's lacks, so each part of a path is matched by itself.
  const terms = box.value.toLowerCase().split(/[\\s/]+/).filter(Boolean);
  const isSearching = terms.length > 0;
  const matches = (text) => terms.every((term) => text.includes(term));
  const filter = (within, prefix = "") =>
    all("tbody tr", within).filter((row) => !(row.hidden = !matches(prefix + textOf(row)))).length;
  const [findings, workloads, nodes] = ["all-findings", "workloads", "nodes"].map((id) => {
    const section = document.getElementById(id);
    const count = section ? filter(section) : 0;
    if (section) section.hidden = isSearching && count === 0;
    return count;
  });
  if (isSearching) openBefore ??= new Set(all(".node[open]"));
  let [containers, shown] = [0, 0];
  for (const node of all(".node")) {
    const name = node.querySelector("b").textContent.toLowerCase();
    const count = filter(node, name + " ");
    containers += count;
    node.hidden = count === 0 && !matches(name);
    node.classList.toggle("filtered", !matches(name));
    if (openBefore) node.open = isSearching ? !node.hidden && ++shown <= MOST_OPENED : openBefore.has(node);
  }
  if (!isSearching) openBefore = undefined;
  document.getElementById("kill-order").hidden = isSearching && shown === 0;
  document.body.classList.toggle("searching", isSearching);
  const counts = Object.entries({ finding: findings, workload: workloads, node: nodes, container: containers });
  status.textContent = isSearching
    ? "Found " + counts.map(([noun, count]) => count + " " + noun + (count === 1 ? "" : "s")).join(", ") + "."
    : "";
}

// Sizes sort by their bytes, and results from the worst. An empty or unknown value is always last.
function sortKey(text, isNumeric) {
  if (text === "" || text === "?") return undefined;
  if (!isNumeric) return text.replace(/^[✗?✓–]/, (mark) => "✗?✓–".indexOf(mark));
  const [, number, unit] = /(-?[\\d.]+)([KMGTP]?)/.exec(text.replaceAll(",", "")) ?? [];
  return number && number * 1024 ** " KMGTP".indexOf(unit || " ");
}

function sort(header) {
  const table = header.closest("table");
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of all("th", table)) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const isNumeric = !table.dataset.left.split(" ").includes(String(header.cellIndex + 1));
  const compare = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const rows = all("tbody tr", table).map((row) => [sortKey(row.cells[header.cellIndex].textContent, isNumeric), row]);
  rows.sort(([a], [b]) => (a === undefined || b === undefined ? (a === undefined) - (b === undefined) : sign * compare(a, b)));
  for (const [, row] of rows) table.tBodies[0].append(row);
}

for (const header of all(".data th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sort(header));
  header.append(button);
}
// On a large page a search takes a moment, so it waits for a pause in the typing.
const isLarge = all(".node tr").length > 10000;
let timer;
box.addEventListener("input", () => {
  clearTimeout(timer);
  if (isLarge) timer = setTimeout(search, 250);
  else search();
});
// A link to something that the search has hidden ends the search.
document.addEventListener("click", ({ target }) => {
  const hash = target.closest("a")?.hash;
  if (!hash || !document.getElementById(hash.slice(1))?.closest("[hidden], .searching .overview")) return;
  box.value = "";
  search();
});
box.parentElement.hidden = false;
`;
