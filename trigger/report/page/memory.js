// The chart of live heap memory over time.

const CHART_MARGIN = { left: 64, right: 4, top: 8, bottom: 20 };

// A round step that divides `range` into at most `parts`. Bytes are round in powers of two.
function roundStep(range, parts, binary) {
  const least = Math.max(range / parts, 1);
  if (binary) return 2 ** Math.ceil(Math.log2(least));
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
}

class MemoryChart {
  // `points` are [nanoseconds, bytes], in time order.
  constructor(points) {
    this.canvas = byId("memory-chart");
    this.points = points;
    this.endNs = Math.max(points.at(-1)[0], 1);
    this.peak = points.reduce((best, point, at) => (point[1] > points[best][1] ? at : best), 0);
    this.canvas.setAttribute("aria-valuemin", 0);
    this.canvas.setAttribute("aria-valuemax", points.length - 1);
    this.canvas.addEventListener("pointermove", ({ offsetX }) => {
      const distances = points.map(([ns]) => Math.abs(this.xOf(ns) - offsetX));
      this.point(distances.indexOf(Math.min(...distances)));
    });
    this.canvas.addEventListener("pointerleave", () => this.point(this.peak));
    this.canvas.addEventListener("keydown", (event) => {
      const stride = Math.ceil(points.length / 10);
      const next = { ArrowLeft: this.at - 1, ArrowRight: this.at + 1, PageDown: this.at - stride,
        PageUp: this.at + stride, Home: 0, End: points.length - 1 }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      this.point(Math.max(0, Math.min(next, points.length - 1)));
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.point(this.peak);
  }

  point(at) {
    this.at = at;
    const [reading, peak] = [this.points[at], this.points[this.peak]]
      .map(([ns, bytes]) => `${formatAmount(bytes, "bytes")} at ${formatAmount(ns, "nanoseconds")}`);
    byId("memory-reading").value = `${at === this.peak ? "" : `${reading} · `}Peak of all threads: ${peak}`;
    this.canvas.setAttribute("aria-valuenow", at);
    this.canvas.setAttribute("aria-valuetext", reading);
    this.draw();
  }

  xOf(ns) {
    return CHART_MARGIN.left + (ns / this.endNs) * (this.canvas.clientWidth - CHART_MARGIN.left - CHART_MARGIN.right);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    const context = paintingContext(this.canvas, width, height);
    const style = getComputedStyle(this.canvas);
    const floor = height - CHART_MARGIN.bottom;
    const peakBytes = Math.max(this.points[this.peak][1], 1);
    const yOf = (bytes) => floor - (bytes / peakBytes) * (floor - CHART_MARGIN.top);
    context.font = `11px ${style.fontFamily}`;
    context.fillStyle = style.color;

    context.textAlign = "right";
    for (let bytes = 0; bytes <= peakBytes; bytes += roundStep(peakBytes, 4, true)) {
      context.globalAlpha = 0.25;
      context.fillRect(CHART_MARGIN.left, Math.round(yOf(bytes)), this.xOf(this.endNs) - CHART_MARGIN.left, 1);
      context.globalAlpha = 1;
      context.fillText(formatAmount(bytes, "bytes"), CHART_MARGIN.left - 8, yOf(bytes));
    }
    context.textAlign = "center";
    for (let ns = 0; this.xOf(ns) < width - 24; ns += roundStep(this.endNs, width / 110))
      context.fillText(formatAmount(ns, "nanoseconds"), this.xOf(ns), floor + 12);

    context.fillStyle = context.strokeStyle = "#e0701f";
    context.lineWidth = 1.5;
    context.beginPath();
    for (const [ns, bytes] of this.points) context.lineTo(this.xOf(ns), yOf(bytes));
    context.stroke();
    context.lineTo(this.xOf(this.endNs), floor);
    context.lineTo(this.xOf(this.points[0][0]), floor);
    context.globalAlpha = 0.2;
    context.fill();
    context.globalAlpha = 1;
    const [ns, bytes] = this.points[this.at];
    context.fillRect(this.xOf(ns) - 0.5, yOf(bytes), 1, floor - yOf(bytes));
    context.beginPath();
    context.arc(this.xOf(ns), yOf(bytes), 3.5, 0, 2 * Math.PI);
    context.fill();
  }
}
