// The sortable table of functions.

const ROWS_AT_FIRST = 50;
const ROWS_PER_STEP = 500;

class FunctionTable {
  // onChoose(fn) reports a row that was clicked or entered.
  constructor(diff, onChoose) {
    const amount = (title, key) => ({ title, key, className: "number" });
    const change = (title, key) => ({ title, key, className: "change" });
    this.columns = [
      ...(diff
        ? [change("Self change", "selfChange"), amount("Self", "self"), change("Total change", "totalChange"), amount("Total", "total")]
        : [amount("Self", "self"), amount("Total", "total")]),
      { title: "Function", key: "name", className: "name", isText: true },
      { title: "Module", key: "module", className: "module", isText: true },
    ];
    this.order = { column: this.columns[0], descending: true };
    const table = byId("functions");
    table.classList.toggle("diff", diff);
    this.body = table.tBodies[0];
    table.tHead.rows[0].append(...this.columns.map((column) => this.makeHeading(column)));
    this.body.addEventListener("click", (event) => {
      const row = event.target.closest("tr");
      if (row && getSelection().isCollapsed) onChoose(this.rows[row.sectionRowIndex].fn);
    });
    this.body.addEventListener("keydown", (event) => this.key(event, onChoose));
    byId("more").addEventListener("click", () => {
      const count = this.body.rows.length;
      this.extend(ROWS_PER_STEP);
      this.focusRow(count);
    });
  }

  makeHeading(column) {
    const button = element("button", "", column.title);
    button.addEventListener("click", () => {
      const descending = this.order.column === column ? !this.order.descending : !column.isText;
      this.order = { column, descending };
      this.sort();
    });
    column.heading = element("th", column.className, button);
    column.heading.scope = "col";
    return column.heading;
  }

  // Counts the stacks of the zoomed box. Shares stay shares of the whole selection.
  count(zoom) {
    const { selection, tree } = zoom.view;
    const marks = zoom.fn === NO_FUNCTION ? null : zoom.markStacks();
    const sums = (weights) => (marks ? weights.within(marks) : weights).byFunction();
    const now = sums(selection.new);
    const before = selection.old && sums(selection.old);
    const shown = selection.shown === selection.new ? now : before;
    this.selection = selection;
    this.counted = [];
    tree.functions.forEach(({ name, module }, fn) => {
      if (!now.total[fn] && !before?.total[fn]) return;
      const change = (key) => before && selection.change(now[key][fn], before[key][fn]);
      this.counted.push({ fn, name, module, self: shown.self[fn], total: shown.total[fn],
        selfChange: change("self"), totalChange: change("total") });
    });
  }

  // Lists the marked functions, or with null all. Returns how many that is.
  filter(marks) {
    this.rows = this.counted.filter((row) => !marks || marks[row.fn]);
    this.sort();
    return this.rows.length;
  }

  sort() {
    const { column: { key, isText, heading }, descending } = this.order;
    // A change ranks by its size: what shrank most matters as much as what grew most.
    const compare = isText ? new Intl.Collator("en").compare : (a, b) => Math.abs(a) - Math.abs(b);
    this.rows.sort((a, b) => compare(a[key], b[key]) * (descending ? -1 : 1) || b.total - a.total || a.fn - b.fn);
    for (const column of this.columns) column.heading.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.body.replaceChildren();
    this.extend(ROWS_AT_FIRST);
  }

  extend(count) {
    const from = this.body.rows.length;
    this.body.append(...this.rows.slice(from, from + count).map((row) =>
      element("tr", "", ...this.columns.map((column) => this.makeCell(row[column.key], column)))));
    const left = this.rows.length - this.body.rows.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${wholeNumbers.format(left)} left)`;
    this.choose(this.chosen);
  }

  makeCell(value, { className, isText }) {
    if (isText) return Object.assign(element("td", className, value), { title: value });
    if (className === "change") {
      const text = this.selection.describeChange(value);
      return element("td", text === "0" ? "change soft" : `change ${value > 0 ? "more" : "less"}`, text);
    }
    const share = this.selection.share(value);
    const cell = element("td", className, element("span", "", formatAmount(value, this.selection.unit)),
      " ", element("span", "", formatShare(share)));
    cell.style.setProperty("--share", `${share * 100}%`);
    return cell;
  }

  // One row is a tab stop: the chosen one, or else the first.
  choose(fn) {
    this.chosen = fn;
    const rows = [...this.body.rows];
    const chosen = rows.find((row, at) => this.rows[at].fn === fn);
    for (const row of rows) {
      row.setAttribute("aria-selected", row === chosen);
      row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
    }
  }

  focusRow(at) {
    if (at >= this.body.rows.length) this.extend(ROWS_PER_STEP);
    const rows = [...this.body.rows];
    const wanted = rows[Math.max(0, Math.min(at, rows.length - 1))];
    for (const row of rows) row.tabIndex = row === wanted ? 0 : -1;
    wanted.focus();
  }

  key(event, onChoose) {
    const at = event.target.sectionRowIndex;
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - PAGE_ROWS, PageDown: at + PAGE_ROWS,
      Home: 0, End: this.body.rows.length - 1 }[event.key];
    if (next !== undefined) this.focusRow(next);
    else if (event.key === "Enter" || event.key === " ") onChoose(this.rows[at].fn);
    else return;
    event.preventDefault();
  }
}
