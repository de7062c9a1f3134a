// Draws the flame graph and takes its mouse and keys. The canvas covers only what is scrolled into
// view, as browsers refuse one that is thousands of rows high.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 28;
const LABEL_PADDING = 4;
const HAIRLINE = 5;
const HAIRLINE_ROWS = 2;
const STUB_HEIGHT = 5;
const PAGE_ROWS = 10;

class Graph {
  // onZoom(box) asks for a zoom; onSelect(box) reports a move by the keyboard.
  constructor({ onZoom, onSelect }) {
    this.port = byId("graph");
    this.canvas = byId("graph-canvas");
    this.onZoom = onZoom;
    this.onSelect = onSelect;
    this.rows = [];
    this.scrolled = 0;
    this.canvas.addEventListener("pointermove", (event) => this.hover(this.boxAt(event), event));
    this.canvas.addEventListener("pointerleave", () => this.hover(null));
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      this.hover(null);
      if (box) onZoom(box);
    });
    this.port.addEventListener("scroll", () => this.draw());
    this.port.addEventListener("keydown", (event) => this.key(event));
    this.port.addEventListener("blur", () => showTooltip(null));
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.port);
  }

  show(zoom) {
    this.zoom = this.selected = zoom;
    this.hover(null);
    this.layOut();
    this.port.scrollTop = Math.max(0, zoom.depth - 4) * ROW_HEIGHT;
    byId("current").value = boxSummary(zoom);
  }

  // `marks` has the functions to bring out, while the others fade; or it is null.
  paint(palette, marks) {
    Object.assign(this, { palette, marks });
    this.draw();
  }

  // Finds the boxes that are wide enough to see, row by row and from the left.
  layOut() {
    if (!this.zoom) return;
    this.width = this.port.clientWidth;
    this.scale = this.width / this.zoom.value;
    this.rows = this.zoom.path.map((box) => [box]);
    for (let row = this.rows.at(-1); ; this.rows.push(row)) {
      row = row.flatMap((box) => box.children.filter((child) => this.isDrawn(child)));
      if (!row.length) break;
    }
    const depth = Math.max(this.rows.length, this.selected.depth + 1);
    byId("graph-extent").style.height = `${depth * ROW_HEIGHT + STUB_HEIGHT}px`;
    // A tall hairline scrolls, so that it does not push the table off the screen.
    const lastWide = this.rows.findLastIndex((row) => row.some((box) => this.placeOf(box).width >= HAIRLINE));
    this.port.style.setProperty("--wanted", `${(lastWide + 1 + HAIRLINE_ROWS) * ROW_HEIGHT + STUB_HEIGHT}px`);
    this.draw();
  }

  isDrawn(box) {
    return box.value * this.scale >= NARROWEST_BOX;
  }

  placeOf(box) {
    const y = box.depth * ROW_HEIGHT - this.scrolled;
    if (box.depth <= this.zoom.depth) return { x: 0, y, width: this.width };
    return { x: (box.offset - this.zoom.offset) * this.scale, y, width: box.value * this.scale };
  }

  boxAt({ offsetX, offsetY }) {
    return this.rows[Math.floor((offsetY + this.scrolled) / ROW_HEIGHT)]?.find((box) => {
      const { x, width } = this.placeOf(box);
      return offsetX >= x && offsetX < x + width;
    });
  }

  fillOf(box, waiting) {
    const { selection, tree } = box.view;
    if (box.fn === NO_FUNCTION) return this.palette.plain;
    if (this.marks?.[box.fn]) return this.palette.match;
    if (selection.old) {
      const [now, before] = selection.comparable(box.valueIn(selection.new), box.valueIn(selection.old));
      return this.palette.ofChange((now - before) / Math.max(now, before));
    }
    const fn = tree.functions[box.fn];
    if (waiting === 1 && fn.kind !== "gap") return this.palette.waiting;
    return this.palette.ofFunction(fn, box.source.inlined);
  }

  // One event often changes several things, and they are drawn together.
  draw() {
    if (!this.drawPending) queueMicrotask(() => this.drawNow());
    this.drawPending = true;
  }

  drawNow() {
    this.drawPending = false;
    if (!this.zoom?.value) return;
    this.scrolled = this.port.scrollTop;
    const height = this.port.clientHeight;
    this.canvas.style.height = `${height}px`;
    const context = paintingContext(this.canvas, this.width, height);
    const font = `12px ${getComputedStyle(this.port).fontFamily}`;
    const first = Math.max(0, Math.floor(this.scrolled / ROW_HEIGHT) - 1);
    for (const row of this.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2))
      for (const box of row) this.drawBox(context, box, font);
    context.globalAlpha = 1;
    context.strokeStyle = this.palette.text;
    if (this.hovered) this.outline(context, this.hovered, 1);
    if (this.selected.parent) this.outline(context, this.selected, 2);
  }

  drawBox(context, box, font) {
    const { x, y, width } = this.placeOf(box);
    const { selection } = box.view;
    const waiting = selection.waiting && !selection.old ? box.valueIn(selection.waiting) / box.value : 0;
    const faded = box.depth < this.zoom.depth || (this.marks && !this.marks[box.fn]);
    const inked = width > 3 ? width - 1 : width;
    this.drawNarrowChildren(context, box);
    context.globalAlpha = faded ? 0.3 : 1;
    context.fillStyle = this.fillOf(box, waiting);
    if (width < NARROWEST_LABEL) {
      context.fillRect(x, y, inked, ROW_HEIGHT - 1);
    } else {
      context.beginPath();
      context.roundRect(x, y, inked, ROW_HEIGHT - 1, 2);
      context.fill();
    }
    if (waiting > 0 && waiting < 1) {
      context.fillStyle = this.palette.waitingStrip;
      context.fillRect(x, y + ROW_HEIGHT - 3, inked * waiting, 2);
    }
    if (width < NARROWEST_LABEL) return;
    context.globalAlpha = faded ? 0.75 : 1;
    context.fillStyle = faded ? this.palette.text : this.palette.label;
    context.font = box.source.inlined ? `italic ${font}` : font;
    const label = box.parent ? boxName(box) : `${boxName(box)}: ${selection.describe(box.value)}`;
    context.fillText(fitText(context, label, inked - 2 * LABEL_PADDING), x + LABEL_PADDING, y + ROW_HEIGHT / 2);
  }

  // A stub stands for all the children that are too narrow. A gap there would read as self time.
  drawNarrowChildren(context, box) {
    const first = box.depth >= this.zoom.depth && box.children.find((child) => !this.isDrawn(child));
    if (!first) return;
    const last = box.children.at(-1);
    const { x, y } = this.placeOf(first);
    context.globalAlpha = 0.25;
    context.fillStyle = this.palette.text;
    context.fillRect(x, y, (last.offset + last.value - first.offset) * this.scale, STUB_HEIGHT);
  }

  outline(context, box, line) {
    const { x, y, width } = this.placeOf(box);
    context.lineWidth = line;
    context.strokeRect(x + line / 2, y + line / 2, Math.max(width - 1 - line, 1), ROW_HEIGHT - 1 - line);
  }

  hover(box, event) {
    showTooltip(box, event?.clientX, event?.clientY);
    if (box === this.hovered) return;
    this.hovered = box;
    this.draw();
  }

  select(box) {
    if (!box) return;
    this.selected = box;
    // The keyboard reaches boxes too narrow to draw, which may lie below the last row.
    if (box.depth >= this.rows.length) this.layOut();
    const top = box.depth * ROW_HEIGHT;
    this.port.scrollTop = Math.min(top, Math.max(this.port.scrollTop, top + ROW_HEIGHT - this.port.clientHeight));
    this.scrolled = this.port.scrollTop;
    byId("current").value = boxSummary(box);
    this.onSelect(box);
    const corner = this.canvas.getBoundingClientRect();
    const { x, y } = this.placeOf(box);
    showTooltip(box, corner.left + x, corner.top + y + ROW_HEIGHT / 2);
    this.draw();
  }

  // The nearest box to one side in the same row: a sibling, however narrow, or else a cousin.
  beside(box, step) {
    if (box.depth <= this.zoom.depth) return null;
    const siblings = box.parent.children;
    const row = this.rows[box.depth] ?? [];
    return siblings[siblings.indexOf(box) + step] ?? (step > 0
      ? row.find((other) => other.offset > box.offset)
      : row.findLast((other) => other.offset < box.offset));
  }

  // Moves down the heaviest path, or up for negative `rows`, as far as there are boxes.
  climb(box, rows) {
    const path = this.zoom.path;
    for (let left = Math.abs(rows); left > 0; left--) {
      const next = rows < 0 ? box.parent : path[box.depth + 1] ?? box.children[0];
      if (!next) break;
      box = next;
    }
    return box;
  }

  // Steps through the marked boxes that are drawn, widest first.
  selectMarked(step) {
    const marked = this.rows.flat().filter((box) => this.marks?.[box.fn]).sort((a, b) => b.value - a.value);
    const at = marked.indexOf(this.selected);
    if (marked.length) this.port.focus();
    this.select(marked.at(at < 0 ? Math.min(step, 0) : (at + step) % marked.length));
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const rows = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_ROWS, PageDown: PAGE_ROWS, Home: -Infinity, End: Infinity }[event.key];
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (rows) this.select(this.climb(this.selected, rows));
    else if (step) this.select(this.beside(this.selected, step));
    else if (event.key === "Enter" || event.key === " ") this.onZoom(this.selected);
    else return;
    event.preventDefault();
  }
}

// The text, or as much of its start as fits with an ellipsis.
function fitText(context, text, room) {
  const letters = [...text.slice(0, room)];
  const width = context.measureText(letters.join("")).width;
  if (width <= room && text.length <= room) return text;
  for (let count = Math.floor(letters.length * Math.min(1, room / width)); count > 1; count--) {
    const cut = `${letters.slice(0, count).join("")}…`;
    if (context.measureText(cut).width <= room) return cut;
  }
  return "";
}
