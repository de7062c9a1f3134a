// Ties the controls, the graph and the table together.

const profile = JSON.parse(byId("profile").textContent);
const tree = new StackTree(profile);
const isDiff = profile.recordings.length > 1;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const graph = new Graph({ onZoom: zoomTo, onSelect: (box) => chooseFunction(box.fn, false) });
const table = new FunctionTable(isDiff, (fn) => chooseFunction(marked && fn === chosen ? NO_FUNCTION : fn, true));
const threadChoice = new ThreadChoice(profile.threads, isDiff);
const memoryChart = profile.memory.length ? new MemoryChart(profile.memory) : null;

let measure, waiting, selection, view, palette;
// Where the user is: a direction, a function to start from, and the functions down to the zoom.
let place = { upward: false, focus: NO_FUNCTION, path: [] };
const earlierPlaces = [];
let matches = null;
let chosen = NO_FUNCTION;
let marked = false; // Whether the graph brings out the chosen function.

function showRecordings() {
  byId("title").textContent = byId("title").title = profile.title;
  document.title = `${profile.title} · profattach`;
  for (const { facts, notes } of profile.recordings) {
    byId("recordings").append(element("dl", "", ...facts.map(([label, value]) =>
      element("div", "", element("dt", "", label), element("dd", "", value)))));
    byId("notes").append(...notes.map((note) => element("li", "", note)));
  }
}

function changeMeasure() {
  measure = profile.measures[byId("measure").selectedIndex];
  waiting = ["wall", "waiting"].includes(measure.name) && profile.measures.find(({ name }) => name === "waiting");
  byId("measure-note").textContent = measure.note;
  byId("memory").hidden = !memoryChart || !measure.heap;
  threadChoice.list(measure);
  changeTheme();
  changeSelection();
}

function changeSelection() {
  selection = new Selection(tree, measure, {
    threads: threadChoice.chosen,
    waiting,
    showOld: byId("side").value === "old",
    compareShares: byId("compare").value === "share",
  });
  showPlace();
}

function showPlace() {
  const { upward, focus, path } = place;
  if (view?.selection !== selection || view.upward !== upward || view.focus !== focus)
    view = new View(selection, upward, focus);
  const zoom = view.follow(path);
  const whole = zoom.fn === NO_FUNCTION;
  byId("top-down").setAttribute("aria-pressed", !upward);
  byId("inverted").setAttribute("aria-pressed", upward);
  byId("graph").hidden = !zoom.value;
  byId("empty").hidden = zoom.value > 0;
  byId("scope").textContent = zoom.parent ? `Zoomed to ${boxName(zoom)}`
    : !whole ? `${upward ? "Callers" : "Callees"} of ${boxName(zoom)}`
    : upward ? "Functions where stacks end, with their callers below" : "Callers above, callees below";
  setEnabled(byId("back"), earlierPlaces.length > 0);
  setEnabled(byId("reset"), !whole);
  graph.show(zoom);
  table.count(zoom);
  showSearch();
}

function goTo(next) {
  const wanted = { ...place, path: [], ...next };
  if (JSON.stringify(wanted) === JSON.stringify(place)) return;
  earlierPlaces.push(place);
  place = wanted;
  showPlace();
}

function goBack() {
  if (!earlierPlaces.length) return;
  place = earlierPlaces.pop();
  showPlace();
}

function zoomTo(box) {
  goTo({ path: box.path.slice(1).map(({ fn }) => fn) });
  chooseFunction(box.fn, false);
}

function resetZoom() {
  goTo({ focus: NO_FUNCTION });
  chooseFunction(NO_FUNCTION, false);
}

function focusOnChosen(upward) {
  if (chosen === NO_FUNCTION) return;
  goTo({ upward, focus: chosen });
  chooseFunction(chosen, false);
  byId("graph").focus();
}

function chooseFunction(fn, mark) {
  // Walking the graph leaves a mark alone while it is on the marked function.
  marked = fn !== NO_FUNCTION && (mark || (marked && fn === chosen));
  chosen = fn;
  table.choose(fn);
  for (const id of ["callers", "callees"]) setEnabled(byId(id), fn !== NO_FUNCTION);
  repaint();
}

function repaint() {
  const marks = marked ? Uint8Array.from(tree.functions, (_, fn) => fn === chosen) : matches;
  graph.paint(palette, marks);
}

function showSearch() {
  const query = byId("search").value.trim();
  let problem = "";
  try {
    matches = query ? searchFunctions(tree.functions, query) : null;
  } catch {
    matches = null;
    problem = "Not a regular expression";
  }
  const count = table.filter(matches);
  byId("search").setAttribute("aria-invalid", Boolean(problem));
  byId("matched").value = matches ? `Matched ${selection.describe(selection.shown.through(matches))}` : problem;
  const zoomed = graph.zoom.fn === NO_FUNCTION ? "" : ` in the stacks of ${boxName(graph.zoom)}`;
  byId("table-scope").textContent = `${formatCount(count, matches ? "matching function" : "function")}${zoomed}`;
  repaint();
}

function changeTheme() {
  const { theme } = document.documentElement.dataset;
  const dark = theme ? theme === "dark" : prefersDark.matches;
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").setAttribute("aria-label", `${byId("theme").textContent} theme`);
  palette = new Palette(dark, tree);
  showLegend(palette.legend(isDiff, waiting));
  memoryChart?.draw();
  repaint();
}

function clearSearchOrZoom() {
  if (!byId("search").value) return resetZoom();
  byId("search").value = "";
  showSearch();
}

const SHORTCUTS = new Map(Object.entries({
  "/": () => byId("search").select(),
  "?": () => byId("help").showModal(),
  i: () => goTo({ upward: !place.upward }),
  n: () => graph.selectMarked(1),
  N: () => graph.selectMarked(-1),
  c: () => focusOnChosen(true),
  e: () => focusOnChosen(false),
  Backspace: goBack,
  Escape: clearSearchOrZoom,
}));

function takeKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("help").open) return;
  let action = event.target.matches("input, select") ? null : SHORTCUTS.get(event.key);
  if (event.target === byId("search") && event.key === "Enter") action = SHORTCUTS.get("n");
  if (event.target === byId("search") && event.key === "Escape") action = clearSearchOrZoom;
  if (!action) return;
  event.preventDefault();
  action();
}

function copyStack(event) {
  if (document.activeElement !== byId("graph") || !getSelection().isCollapsed) return;
  const names = graph.selected.path.filter(({ fn }) => fn !== NO_FUNCTION).map(boxName);
  event.clipboardData.setData("text/plain", names.join("\n"));
  event.preventDefault();
}

const CLICKS = {
  "top-down": () => goTo({ upward: false, path: place.upward ? [] : place.path }),
  inverted: () => goTo({ upward: true, path: place.upward ? place.path : [] }),
  back: goBack,
  reset: resetZoom,
  callers: () => focusOnChosen(true),
  callees: () => focusOnChosen(false),
  "help-open": SHORTCUTS.get("?"),
  theme: () => {
    document.documentElement.dataset.theme = palette.dark ? "light" : "dark";
    changeTheme();
  },
};
for (const [id, action] of Object.entries(CLICKS)) byId(id).addEventListener("click", action);
for (const id of ["threads", "side", "compare"]) byId(id).addEventListener("change", changeSelection);
byId("measure").addEventListener("change", changeMeasure);
byId("search").addEventListener("input", () => {
  marked = false;
  showSearch();
});
document.addEventListener("keydown", takeKey);
document.addEventListener("copy", copyStack);
prefersDark.addEventListener("change", changeTheme);
addEventListener("scroll", () => showTooltip(null));

showRecordings();
byId("measure").append(...profile.measures.map(({ title, name }) => new Option(title, name)));
byId("measure").value = profile.firstMeasure;
byId("side-label").hidden = byId("compare-label").hidden = !isDiff;
changeMeasure();
chooseFunction(NO_FUNCTION, false);
