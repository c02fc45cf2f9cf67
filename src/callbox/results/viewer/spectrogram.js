// A spectrogram with axes, boxes, zoom and a playhead, drawn as SVG. viewer.css styles it.
//
// A box or an area is {start_s, end_s, low_hz, high_hz}. Frequencies of null span the whole band.
// The frequency axis is in HTK mel, as in core/geometry.py.

const MARGIN = { left: 46, right: 12, top: 20, bottom: 26 };
const SHORTEST_S = 0.05;
const NARROWEST_MEL = 200;
const TICKS_HZ = [1000, 2000, 4000, 8000, 12000, 500, 6000, 3000, 15000, 10000, 250, 1500, 5000, 750, 100, 2500];

const toMel = (hz) => 2595 * Math.log10(1 + hz / 700);
const toHz = (mel) => 700 * (10 ** (mel / 2595) - 1);

function svgElement(name, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

/** The range from `first` to `last`, moved and shortened so that it lies within `limits`. */
function fitted(first, last, limits, shortest) {
  const length = Math.min(Math.max(last - first, shortest), limits[1] - limits[0]);
  const start = Math.min(Math.max((first + last - length) / 2, limits[0]), limits[1] - length);
  return [start, start + length];
}

/** Seconds as 4.25, 2:04.25 or 1:02:04.25. */
export function clock(seconds, decimals = 2) {
  const [whole, fraction] = seconds.toFixed(decimals).split(".");
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const shown = parts.slice(whole >= 3600 ? 0 : whole >= 60 ? 1 : 2);
  return shown.map((part, k) => String(part).padStart(k ? 2 : 1, "0")).join(":") + (fraction ? `.${fraction}` : "");
}

export class Spectrogram {
  /** It fills `parent`, whose size the page sets. `onzoom` is called whenever the visible area changes. */
  constructor(parent, onzoom = () => {}) {
    this.onzoom = onzoom;
    this.svg = svgElement("svg", { class: "spectrogram" });
    this.axes = svgElement("g", { class: "axes" });
    this.plot = svgElement("svg", { x: MARGIN.left, y: MARGIN.top });
    this.layers = { pictures: svgElement("g", { class: "pictures" }), boxes: svgElement("g") };
    this.playhead = svgElement("line", { class: "playhead", y2: "100%", visibility: "hidden" });
    const paper = svgElement("rect", { class: "paper", width: "100%", height: "100%" });
    this.plot.append(paper, this.layers.pictures, this.layers.boxes, this.playhead);
    this.svg.append(this.axes, this.plot);
    parent.append(this.svg);
    [this.pictures, this.boxes, this.playhead_s] = [[], [], null];
    this.limits = this.visible = { start_s: 0, end_s: 1, low_hz: 0, high_hz: 16000 };
    new ResizeObserver(() => this.draw()).observe(parent);
  }

  /** Show `visible`. Zooming and panning stay within `limits`. */
  show(visible, limits = visible) {
    this.limits = limits;
    this.zoomTo(visible);
  }

  /** Images of areas, each with a `url` and its rows evenly spaced in mel. Later ones lie on top. */
  setPictures(pictures) {
    const drawn = new Map(this.pictures.map(({ url, element }) => [url, element]));
    this.pictures = pictures.map((picture) => ({
      ...picture,
      element: drawn.get(picture.url) ?? svgElement("image", { href: picture.url, preserveAspectRatio: "none" }),
    }));
    this.layers.pictures.replaceChildren(...this.pictures.map(({ element }) => element));
    this.#drawPictures();
  }

  /** Boxes may have a `kind` (CSS classes), an `id` (for data-id), a `caption` and `handles`. */
  setBoxes(boxes) {
    this.boxes = boxes;
    this.#drawBoxes();
  }

  /** In seconds, or null for none. */
  setPlayhead(seconds) {
    this.playhead_s = seconds;
    this.playhead.setAttribute("visibility", seconds === null ? "hidden" : "visible");
    for (const end of ["x1", "x2"]) this.playhead.setAttribute(end, this.x(seconds ?? 0));
  }

  zoomTo(area) {
    const { limits } = this;
    const [start_s, end_s] = fitted(area.start_s, area.end_s, [limits.start_s, limits.end_s], SHORTEST_S);
    const mels = [area.low_hz ?? limits.low_hz, area.high_hz ?? limits.high_hz].map(toMel);
    const [low_hz, high_hz] = fitted(...mels, [limits.low_hz, limits.high_hz].map(toMel), NARROWEST_MEL).map(toHz);
    this.visible = { start_s, end_s, low_hz, high_hz };
    this.draw();
    this.onzoom(this.visible);
  }

  /** Stretch time by `factor`, around the middle or a time that stays in its place. */
  zoom(factor, around_s = (this.visible.start_s + this.visible.end_s) / 2) {
    const [start_s, end_s] = [this.visible.start_s, this.visible.end_s].map((s) => around_s + (s - around_s) / factor);
    this.zoomTo({ ...this.visible, start_s, end_s });
  }

  zoomBand(factor, around_hz) {
    const [low, high] = [this.visible.low_hz, this.visible.high_hz].map(toMel);
    const around = around_hz === undefined ? (low + high) / 2 : toMel(around_hz);
    const [low_hz, high_hz] = [low, high].map((mel) => toHz(around + (mel - around) / factor));
    this.zoomTo({ ...this.visible, low_hz, high_hz });
  }

  /** Move on by a share of the visible time. */
  pan(share) {
    const { start_s, end_s } = this.visible;
    const step_s = share * (end_s - start_s);
    this.zoomTo({ ...this.visible, start_s: start_s + step_s, end_s: end_s + step_s });
  }

  /** The wheel zooms time, or with Alt frequency. With Shift, or sideways, it pans. */
  followWheel() {
    const turn = (event) => {
      event.preventDefault();
      const { time_s, hz } = this.at(event);
      const pixels = (event.deltaMode ? 30 : 1) * (event.deltaX + event.deltaY);
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(pixels / this.width);
      else if (event.altKey) this.zoomBand(1.002 ** -pixels, hz);
      else this.zoom(1.002 ** -pixels, time_s);
    };
    this.svg.addEventListener("wheel", turn, { passive: false });
  }

  /** Pixels from the plot's left edge. */
  x(seconds) {
    const { start_s, end_s } = this.visible;
    return ((seconds - start_s) / (end_s - start_s)) * this.width;
  }

  /** Pixels from the plot's top edge. */
  y(hz) {
    const [low, high] = [this.visible.low_hz, this.visible.high_hz].map(toMel);
    return ((high - toMel(hz)) / (high - low)) * this.height;
  }

  /** The time and frequency at pixels of the plot, kept within the limits. */
  point(x, y) {
    const { visible, limits } = this;
    const [low, high] = [visible.low_hz, visible.high_hz].map(toMel);
    const time_s = visible.start_s + (x / this.width) * (visible.end_s - visible.start_s);
    const hz = toHz(high - (y / this.height) * (high - low));
    return {
      time_s: Math.min(Math.max(time_s, limits.start_s), limits.end_s),
      hz: Math.min(Math.max(hz, limits.low_hz), limits.high_hz),
    };
  }

  /** Where a mouse event is: `x` and `y` in the plot, `time_s` and `hz`. */
  at(event) {
    const frame = this.svg.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left - MARGIN.left, event.clientY - frame.top - MARGIN.top];
    return { x, y, ...this.point(x, y) };
  }

  /** An area as pixels of the plot. */
  rectangle(area) {
    const [x, y] = [this.x(area.start_s), this.y(area.high_hz ?? this.visible.high_hz)];
    return { x, y, width: this.x(area.end_s) - x, height: this.y(area.low_hz ?? this.visible.low_hz) - y };
  }

  draw() {
    const frame = this.svg.getBoundingClientRect();
    this.width = Math.max(frame.width - MARGIN.left - MARGIN.right, 1);
    this.height = Math.max(frame.height - MARGIN.top - MARGIN.bottom, 1);
    this.plot.setAttribute("width", this.width);
    this.plot.setAttribute("height", this.height);
    this.axes.replaceChildren(...this.#timeTicks(), ...this.#frequencyTicks());
    this.#drawPictures();
    this.#drawBoxes();
    this.setPlayhead(this.playhead_s);
  }

  #drawPictures() {
    if (!this.width) return;
    for (const picture of this.pictures) {
      for (const [key, value] of Object.entries(this.rectangle(picture))) picture.element.setAttribute(key, value);
    }
  }

  #drawBoxes() {
    if (!this.width) return;
    const shown = this.boxes.filter((box) => box.end_s >= this.visible.start_s && box.start_s <= this.visible.end_s);
    this.layers.boxes.replaceChildren(...shown.map((box) => this.#box(box)));
  }

  #box(box) {
    const group = svgElement("g", { class: `box ${box.kind ?? ""}` });
    if (box.id !== undefined) group.dataset.id = box.id;
    const { x, y, width, height } = this.rectangle(box);
    group.append(svgElement("rect", { x, y, width: Math.max(width, 1), height: Math.max(height, 1) }));
    if (box.caption) group.append(svgElement("text", { x: Math.max(x, 0) + 2, y: Math.max(y - 6, 14) }, box.caption));
    for (const [across, down] of box.handles ? [[0, 0], [1, 0], [0, 1], [1, 1]] : []) {
      group.append(svgElement("circle", { cx: x + across * width, cy: y + down * height, r: 3.5 }));
    }
    return group;
  }

  *#timeTicks() {
    const { start_s, end_s } = this.visible;
    const wanted_s = ((end_s - start_s) * (end_s < 60 ? 60 : 100)) / this.width;
    const power = Math.floor(Math.log10(wanted_s));
    const step_s = [1, 2, 5, 10].map((digit) => digit * 10 ** power).find((step) => step >= wanted_s);
    const [y, decimals] = [MARGIN.top + this.height, Math.max(-Math.floor(Math.log10(step_s) + 1e-9), 0)];
    for (let k = Math.ceil(start_s / step_s); k * step_s <= end_s; k++) {
      const x = MARGIN.left + this.x(k * step_s);
      const text = clock(k * step_s, decimals) + (k * step_s < 60 ? " s" : "");
      yield svgElement("line", { x1: x, x2: x, y1: y, y2: y + 4 });
      yield svgElement("text", { x, y: y + 18, "text-anchor": x > this.width + 20 ? "end" : "middle" }, text);
    }
  }

  *#frequencyTicks() {
    yield svgElement("text", { x: MARGIN.left - 8, y: MARGIN.top - 9, "text-anchor": "end" }, "kHz");
    const taken = [];
    for (const hz of [...TICKS_HZ, 7000, 9000, 11000, 14000, 0]) {
      const y = this.y(hz);
      if (y < 4 || y > this.height + 0.5 || taken.some((other) => Math.abs(other - y) < 26)) continue;
      taken.push(y);
      yield svgElement("line", { x1: MARGIN.left - 4, x2: MARGIN.left, y1: MARGIN.top + y, y2: MARGIN.top + y });
      yield svgElement("text", { x: MARGIN.left - 8, y: MARGIN.top + y + 4, "text-anchor": "end" }, hz / 1000);
    }
  }
}
