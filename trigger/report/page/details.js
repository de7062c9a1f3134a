// What is said about one box: its label, its line for screen readers, and its tooltip.

const SOURCE_LINES_SHOWN = 3;
const KIND_NOTES = {
  unnamed: "No symbol covers this address",
  gap: "Not a function: it stands for frames that were not seen",
  label: "Not a function: it says what the sample was",
};

function boxName(box) {
  return box.fn === NO_FUNCTION ? "all" : box.view.tree.functions[box.fn].name;
}

// Pairs of a label and a value.
function boxFacts(box) {
  const { selection, tree, upward } = box.view;
  const facts = [];
  if (selection.old) {
    const [now, before] = [box.valueIn(selection.new), box.valueIn(selection.old)];
    facts.push(["New", selection.describe(now, selection.new)],
      ["Old", selection.describe(before, selection.old)],
      ["Change", selection.describeChange(selection.change(now, before))]);
  } else {
    facts.push([box.view.fromLeaves && box.depth === 1 ? "Self" : "Total", selection.describe(box.value)]);
  }
  if (box.fn === NO_FUNCTION) return facts;

  if (!upward && !selection.old)
    facts.push(["Self", selection.describe(box.nodes.reduce((sum, node) => sum + selection.shown.self[node], 0))]);
  if (selection.waiting) {
    const waiting = box.valueIn(selection.waiting);
    facts.push(["Running", selection.describe(box.value - waiting)], ["Waiting", selection.describe(waiting)]);
  }
  const { module, kind } = tree.functions[box.fn];
  if (module) facts.push(["Module", module]);
  const places = box.source.places.filter((place) => place.file);
  places.slice(0, SOURCE_LINES_SHOWN).forEach(({ file, line, weight }, at) => {
    const part = places.length > 1 ? ` (${formatShare(weight / box.value)} of this frame)` : "";
    facts.push([at ? "" : "Source", `${file}${line ? `:${line}` : ""}${part}`]);
  });
  if (box.source.inlined) facts.push(["Note", "Inlined into its caller"]);
  if (KIND_NOTES[kind]) facts.push(["Note", KIND_NOTES[kind]]);
  return facts;
}

function boxSummary(box) {
  return [boxName(box), ...boxFacts(box).map((fact) => fact.join(" ").trim())].join(" · ");
}

// Beside the point (x, y), and always inside the window.
function showTooltip(box, x, y) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !box;
  if (!box) return;
  const facts = boxFacts(box).flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]);
  tooltip.replaceChildren(element("strong", "", boxName(box)), element("dl", "", ...facts));
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const room = document.documentElement.clientWidth;
  tooltip.style.left = `${Math.max(8, Math.min(x + 12, room - width - 8))}px`;
  tooltip.style.top = `${y + height + 24 < innerHeight ? y + 16 : Math.max(8, y - height - 16)}px`;
}
