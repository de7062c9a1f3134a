// The embedded profile, and the sums over it. Every walk is a loop over flat arrays, as a profile
// may have millions of nodes and stacks thousands of frames deep.

const ROOT = 0;
const NO_FUNCTION = -1;

// All stacks as one tree. A node is a frame under its caller, and comes after that caller.
class StackTree {
  constructor({ texts, functions, frames, nodes }) {
    this.functions = functions.map(([name, module, kind]) => ({ name: texts[name], module: texts[module], kind: texts[kind] }));
    this.frames = frames.map(([fn, file, line, inlined]) => ({ fn, file: texts[file], line, inlined }));
    this.size = nodes.length / 2 + 1;
    for (const name of ["parent", "frame", "fn", "firstChild", "nextSibling"])
      this[name] = new Int32Array(this.size);
    const { parent, frame, fn, firstChild, nextSibling } = this;
    fn[ROOT] = NO_FUNCTION;
    for (let node = 1; node < this.size; node++) {
      parent[node] = node - nodes[2 * node - 2];
      frame[node] = nodes[2 * node - 1];
      fn[node] = frames[frame[node]][0];
      nextSibling[node] = firstChild[parent[node]];
      firstChild[parent[node]] = node;
    }
    this.outermost = this.findOutermost();
  }

  // Marks the nodes with no caller in the same function: recursion must count only once.
  findOutermost() {
    const { parent, fn, firstChild, nextSibling } = this;
    const outermost = new Uint8Array(this.size);
    const open = new Int32Array(this.functions.length);
    for (let node = firstChild[ROOT]; node !== ROOT; ) {
      outermost[node] = open[fn[node]]++ === 0;
      let next = firstChild[node];
      for (; !next && node !== ROOT; node = parent[node]) {
        open[fn[node]]--;
        next = nextSibling[node];
      }
      node = next;
    }
    return outermost;
  }

  // Extends marks on nodes to all that they call.
  markCallees(marks) {
    for (let node = 1; node < this.size; node++) marks[node] |= marks[this.parent[node]];
    return marks;
  }
}

// What each node of the tree weighs, for some choice of samples.
class Weights {
  constructor(tree, self) {
    this.tree = tree;
    this.self = self;
    this.total = self.slice();
    for (let node = tree.size - 1; node > ROOT; node--) this.total[tree.parent[node]] += this.total[node];
    this.sum = this.total[ROOT];
  }

  // `samples` is a run of (node, thread, value). `threads` is a set, or undefined for all.
  static of(tree, samples, threads) {
    const self = new Float64Array(tree.size);
    for (let at = 0; at < samples.length; at += 3)
      if (!threads || threads.has(samples[at + 1])) self[samples[at]] += samples[at + 2];
    return new Weights(tree, self);
  }

  // Only the stacks that end in a marked node.
  within(marks) {
    return new Weights(this.tree, this.self.map((value, node) => value * marks[node]));
  }

  byFunction() {
    const { size, fn, outermost, functions } = this.tree;
    const self = new Float64Array(functions.length);
    const total = new Float64Array(functions.length);
    for (let node = 1; node < size; node++) {
      self[fn[node]] += this.self[node];
      if (outermost[node]) total[fn[node]] += this.total[node];
    }
    return { self, total };
  }

  // The weight of the stacks that pass through any marked function.
  through(functionMarks) {
    const { size, fn, parent } = this.tree;
    const inside = new Uint8Array(size);
    let sum = 0;
    for (let node = 1; node < size; node++) {
      inside[node] = inside[parent[node]] | functionMarks[fn[node]];
      if (inside[node]) sum += this.self[node];
    }
    return sum;
  }
}

// The samples that the controls select, with the old profile's when there is one. `waiting` is the
// measure that says how much of them was spent waiting, if any does.
class Selection {
  constructor(tree, measure, { threads, waiting, showOld, compareShares }) {
    this.tree = tree;
    this.unit = measure.unit;
    this.compareShares = compareShares;
    this.new = Weights.of(tree, measure.samples, threads);
    this.old = measure.old && Weights.of(tree, measure.old, threads);
    this.shown = showOld ? this.old : this.new;
    this.waiting = waiting && Weights.of(tree, showOld ? waiting.old : waiting.samples, threads);
  }

  share(value, side = this.shown) {
    return side.sum ? value / side.sum : 0;
  }

  describe(value, side = this.shown) {
    return `${formatAmount(value, this.unit)} (${formatShare(this.share(value, side))})`;
  }

  // A value of each side, made comparable.
  comparable(newValue, oldValue) {
    return this.compareShares
      ? [this.share(newValue, this.new), this.share(oldValue, this.old)]
      : [newValue, oldValue];
  }

  change(newValue, oldValue) {
    const [now, before] = this.comparable(newValue, oldValue);
    return now - before;
  }

  describeChange(change) {
    const size = Math.abs(change);
    const text = this.compareShares ? `${(size * 100).toFixed(1)} pts` : formatAmount(size, this.unit);
    return parseFloat(text) === 0 ? "0" : `${change < 0 ? "−" : "+"}${text}`;
  }
}

// Marks the functions that a search finds. Throws on a bad /regular expression/.
function searchFunctions(functions, query) {
  const source = /^\/(.+)\/$/.exec(query)?.[1];
  const pattern = new RegExp(source ?? query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  return Uint8Array.from(functions, ({ name, module }) => pattern.test(name) || pattern.test(module));
}
