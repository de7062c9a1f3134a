// Turns numbers into text, and text into elements. Nothing from a profile is ever parsed as HTML.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Unlike `disabled`, this leaves the keyboard focus where it is.
function setEnabled(button, enabled) {
  button.setAttribute("aria-disabled", !enabled);
}

// Sizes the canvas to its place on the screen, and gives a context that draws in CSS pixels.
function paintingContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}

const UNIT_STEPS = {
  nanoseconds: [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
  bytes: [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
};
const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function formatAmount(value, unit) {
  const step = UNIT_STEPS[unit]?.find(([size]) => value >= size);
  if (!step) return wholeNumbers.format(value);
  const [size, name] = step;
  const scaled = value / size;
  return `${scaled >= 99.95 || size === 1 ? wholeNumbers.format(scaled) : scaled.toPrecision(3)} ${name}`;
}

function formatShare(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(share * 100).toFixed(1)}%`;
}

function formatCount(count, noun, plural = `${noun}s`) {
  return `${wholeNumbers.format(count)} ${count === 1 ? noun : plural}`;
}
