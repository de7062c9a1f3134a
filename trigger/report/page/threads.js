// The choice of threads: all, a process, all threads of one name, or one thread.

class ThreadChoice {
  constructor(threads, diff) {
    this.threads = threads;
    this.diff = diff;
    this.select = byId("threads");
    this.groups = new Map();
  }

  // The chosen threads' numbers, or undefined for all.
  get chosen() {
    return this.groups.get(this.select.value);
  }

  // Lists what has samples in the measure, heaviest first, and keeps the choice if it is there.
  list(measure) {
    const weights = new Map();
    for (const samples of [measure.old ?? [], measure.samples])
      for (let at = 0; at < samples.length; at += 3) {
        const weight = samples === measure.samples ? samples[at + 2] : 0;
        weights.set(samples[at + 1], (weights.get(samples[at + 1]) ?? 0) + weight);
      }
    const weigh = (ids) => ids.reduce((sum, id) => sum + weights.get(id), 0);
    const ids = [...weights.keys()];
    const sum = weigh(ids) || 1;
    const before = this.select.value;
    this.groups.clear();
    this.select.replaceChildren(new Option(this.diff ? "All threads" : `All (${formatCount(ids.length, "thread")})`, ""));

    const addGroup = (title, keyOf, labelOf, smallest) => {
      const all = [...Map.groupBy(ids, (id) => keyOf(this.threads[id], id))];
      const listed = all.filter(([, members]) => members.length >= smallest)
        .map(([key, members]) => ({ key: `${title}:${key}`, members, weight: weigh(members) }))
        .sort((a, b) => b.weight - a.weight);
      if (all.length < 2 || !listed.length) return;
      const group = Object.assign(element("optgroup"), { label: title });
      for (const { key, members, weight } of listed) {
        this.groups.set(key, new Set(members));
        group.append(new Option(`${labelOf(this.threads[members[0]], members)} · ${formatShare(weight / sum)}`, key));
      }
      this.select.append(group);
    };
    // Two recordings have different ids, so there only names can be matched.
    if (this.diff) {
      addGroup("Thread names", ({ name }) => name, ({ name }) => name || "unnamed", 1);
    } else {
      addGroup("Processes", ({ pid }) => pid, ({ pid, process }) => `${process || "process"} (PID ${pid})`, 1);
      addGroup("Thread names", ({ name }) => name, ({ name }, members) => `${name || "unnamed"} × ${members.length}`, 2);
      addGroup("Threads", (thread, id) => id, ({ tid, name }) => `${name || "thread"} (${tid})`, 1);
    }
    this.select.value = this.groups.has(before) ? before : "";
  }
}
