// The boxes of a flame graph. A box finds its children only when it is wide enough to be drawn, so
// the work follows the screen and not the profile.

// One function at one place in the graph. `nodes` are the tree's nodes that it stands for. In a
// view of callers, `origins` has the node that each of them was reached from.
class Box {
  #children;

  constructor(view, parent, fn) {
    this.view = view;
    this.parent = parent;
    this.fn = fn;
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = [];
    this.origins = view.upward ? [] : this.nodes;
    this.value = 0;
    this.offset = 0; // The value of everything to its left.
  }

  add(node, origin) {
    this.nodes.push(node);
    if (this.view.upward) this.origins.push(origin);
    this.value += this.view.weight[origin];
  }

  // What it weighs in another side of the selection.
  valueIn(weights) {
    const weight = this.view.weightOf(weights);
    let sum = 0;
    for (const origin of this.origins) sum += weight[origin];
    return sum;
  }

  // Heaviest first.
  get children() {
    if (!this.#children) {
      const { functions } = this.view.tree;
      const byFunction = new Map();
      this.view.expand(this, (node, origin) => {
        const fn = this.view.tree.fn[node];
        let child = byFunction.get(fn);
        if (!child) byFunction.set(fn, (child = new Box(this.view, this, fn)));
        child.add(node, origin);
      });
      this.#children = [...byFunction.values()]
        .filter((child) => child.value > 0)
        .sort((a, b) => b.value - a.value || (functions[a.fn].name < functions[b.fn].name ? -1 : 1));
      let offset = this.offset;
      for (const child of this.#children) {
        child.offset = offset;
        offset += child.value;
      }
    }
    return this.#children;
  }

  // The boxes from the top of the graph down to this one.
  get path() {
    const path = [];
    for (let box = this; box; box = box.parent) path.push(box);
    return path.reverse();
  }

  // Its source lines, heaviest first, and whether all of it was inlined.
  get source() {
    const { frames, frame } = this.view.tree;
    const weights = new Map();
    if (this.fn !== NO_FUNCTION)
      this.nodes.forEach((node, at) => {
        const weight = this.view.weight[this.origins[at]];
        if (weight) weights.set(frame[node], (weights.get(frame[node]) ?? 0) + weight);
      });
    const places = [...weights].map(([id, weight]) => ({ ...frames[id], weight }));
    places.sort((a, b) => b.weight - a.weight);
    const source = { places, inlined: places.length > 0 && places.every((place) => place.inlined) };
    Object.defineProperty(this, "source", { value: source });
    return source;
  }

  // Marks the last node of each stack that it counts.
  markStacks() {
    const marks = new Uint8Array(this.view.tree.size);
    for (const origin of this.origins) marks[origin] = 1;
    return this.view.fromLeaves ? marks : this.view.tree.markCallees(marks);
  }
}

// A way through the stacks: down to callees or up to callers, from their ends or from `focus`.
class View {
  constructor(selection, upward, focus) {
    this.selection = selection;
    this.tree = selection.tree;
    this.upward = upward;
    this.focus = focus;
    this.fromLeaves = upward && focus === NO_FUNCTION;
    this.weight = this.weightOf(selection.shown);
    this.oldWeight = selection.old && this.weightOf(selection.old);
    this.newWeight = this.weightOf(selection.new);
    this.root = new Box(this, null, focus);
    const { size, fn, outermost } = this.tree;
    if (focus === NO_FUNCTION && !upward) this.root.add(ROOT, ROOT);
    else
      for (let node = ROOT; node < size; node++)
        if ((this.fromLeaves || (fn[node] === focus && outermost[node])) && this.counts(node))
          this.root.add(node, node);
  }

  weightOf(weights) {
    return this.fromLeaves ? weights.self : weights.total;
  }

  counts(node) {
    return this.newWeight[node] > 0 || this.oldWeight?.[node] > 0;
  }

  // Calls visit(node, origin) for each node one step beyond the box.
  expand(box, visit) {
    const { parent, firstChild, nextSibling } = this.tree;
    box.nodes.forEach((node, at) => {
      if (this.upward) {
        const next = box.fn === NO_FUNCTION ? node : parent[node];
        if (next !== ROOT) visit(next, box.origins[at]);
      } else {
        for (let child = firstChild[node]; child; child = nextSibling[child])
          if (this.counts(child)) visit(child, child);
      }
    });
  }

  // The box at the end of a path of functions, or as far along it as this view has samples.
  follow(functions) {
    let box = this.root;
    for (const fn of functions) {
      const child = box.children.find((candidate) => candidate.fn === fn);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
