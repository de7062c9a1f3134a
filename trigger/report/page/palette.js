// What colour a frame has, and the legend that says so.

// Blue is kept for waiting and violet for matches.
const MODULE_HUES = [55, 145, 92, 22, 185, 118, 355];
const WAITING_HUE = 245;
const MATCH_HUE = 312;
const GROWN_HUE = 25;
const SHRUNK_HUE = 255;

class Palette {
  // Hues go to the modules with the most functions, so they hold still whatever is selected. Those
  // beyond the hues share the last one.
  constructor(dark, tree) {
    const groups = Map.groupBy(tree.functions.filter(({ kind }) => !kind), ({ module }) => module);
    const modules = [...groups.keys()].sort((a, b) => groups.get(b).length - groups.get(a).length);
    this.dark = dark;
    this.tree = tree;
    this.modules = modules;
    this.hues = new Map(modules.slice(0, MODULE_HUES.length).map((module, at) => [module, MODULE_HUES[at]]));
    this.fills = new Map();
    this.label = "#17171a"; // On a frame.
    this.text = dark ? "#f7f7f9" : this.label; // On the background.
    this.waiting = this.color(WAITING_HUE, 0.085);
    this.waitingStrip = `oklch(0.52 0.15 ${WAITING_HUE})`;
    this.match = this.color(MATCH_HUE, 0.19, -0.03);
    this.plain = this.color(0, 0, 0.04);
    this.hatch = this.makeHatch();
  }

  // All are light enough for a label to have a contrast of over 4.5.
  color(hue, chroma, lighter = 0) {
    return `oklch(${(this.dark ? 0.74 : 0.83) + lighter} ${chroma} ${hue})`;
  }

  makeHatch() {
    const tile = new OffscreenCanvas(8, 8).getContext("2d");
    tile.fillStyle = this.color(0, 0, 0.11);
    tile.fillRect(0, 0, 8, 8);
    tile.strokeStyle = this.color(0, 0);
    tile.lineWidth = 2;
    tile.stroke(new Path2D("M-2 10L10-2M-2 2L2-2M6 10L10 6"));
    return tile.createPattern(tile.canvas, "repeat");
  }

  ofModule(module, inlined, variation = 0) {
    const hue = (this.hues.get(module) ?? MODULE_HUES.at(-1)) + variation * 9;
    return inlined ? this.color(hue, 0.055, 0.08) : this.color(hue, 0.115, variation * 0.02);
  }

  // Neighbours differ a little, by name, so that a function keeps its shade wherever it is.
  ofFunction(fn, inlined) {
    if (fn.kind) return fn.kind === "gap" ? this.hatch : this.plain;
    if (!this.fills.has(fn)) {
      let hash = 0;
      for (let at = 0; at < fn.name.length; at++) hash = (hash * 31 + fn.name.charCodeAt(at)) % 1009;
      this.fills.set(fn, [false, true].map((pale) => this.ofModule(fn.module, pale, hash / 504 - 1)));
    }
    return this.fills.get(fn)[Number(inlined)];
  }

  // `change` runs from -1, all gone, to 1, all new.
  ofChange(change) {
    const strength = Math.abs(change);
    return this.color(change > 0 ? GROWN_HUE : SHRUNK_HUE, 0.15 * strength ** 0.7, 0.09 - 0.14 * strength);
  }

  // Pairs of a fill and its meaning.
  legend(diff, waiting) {
    if (diff)
      return [[this.ofChange(-0.8), "less than before"], [this.ofChange(0), "the same"], [this.ofChange(0.8), "more"]];
    const has = (wanted) => this.tree.functions.some(({ kind }) => kind === wanted);
    const crowded = this.modules.length > MODULE_HUES.length;
    return [
      ...[...this.hues.keys()].map((module, at) =>
        [this.ofModule(module), crowded && at === MODULE_HUES.length - 1 ? "other modules" : module || "no module"]),
      this.tree.frames.some(({ inlined }) => inlined) && [this.ofModule(this.modules[0], true), "inlined"],
      has("unnamed") && [this.plain, "unnamed"],
      has("gap") && [this.hatch, "cut or unsampled"],
      waiting && [this.waiting, "waiting"],
    ].filter(Boolean);
  }
}

function showLegend(entries) {
  byId("legend").replaceChildren(...entries.map(([fill, meaning]) => {
    const swatch = element("canvas");
    const context = paintingContext(swatch, 11, 11);
    context.fillStyle = fill;
    context.fillRect(0, 0, 11, 11);
    return element("li", "", swatch, meaning);
  }));
}
