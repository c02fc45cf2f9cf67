// Fetching spectrograms: the one in view, a sharper one after a zoom, and the next bout's ahead of time.

import { partUrl } from "./server.js";

const KEPT = 12;
const SHORTEST_S = 1.5;
const SETTLE_MS = 90;

/** What is first shown of a view: its time with a margin, and its band with room above and below. */
export function framing(view) {
  const { limits } = view;
  const length_s = view.end_s - view.start_s;
  const margin_s = Math.max(0.04 * length_s, (SHORTEST_S - length_s) / 2);
  return {
    start_s: Math.max(view.start_s - margin_s, limits.start_s),
    end_s: Math.min(view.end_s + margin_s, limits.end_s),
    low_hz: Math.max(0.5 * (view.low_hz ?? 0) - 300, limits.low_hz),
    high_hz: Math.min(1.6 * (view.high_hz ?? Infinity) + 1000, limits.high_hz),
  };
}

export class Pictures {
  #fetched = new Map();
  #shown = [];
  #view = null;
  #timer = 0;

  constructor(spectrogram) {
    this.spectrogram = spectrogram;
  }

  /** The first picture of a view, once it can be drawn. */
  first(view) {
    return this.#fetch(view, framing(view));
  }

  /** Change to a view, with the result of `first`, or null if it has no picture. */
  show(view, picture) {
    clearTimeout(this.#timer);
    [this.#view, this.#shown] = picture ? [view, [picture]] : [null, []];
    this.spectrogram.setPictures(this.#shown);
  }

  /** Once a zoom has come to rest, lay a picture of just that time over the earlier ones. */
  sharpen(visible) {
    clearTimeout(this.#timer);
    const [view, top] = [this.#view, this.#shown.at(-1)];
    if (!view || Math.abs(top.start_s - visible.start_s) + Math.abs(top.end_s - visible.end_s) < 1e-6) return;
    const timer = (this.#timer = setTimeout(async () => {
      const picture = await this.#fetch(view, visible).catch(() => null);
      if (!picture || timer !== this.#timer || view !== this.#view) return;
      this.#shown = [...this.#shown.filter(({ url }) => url !== picture.url).slice(-2), picture];
      this.spectrogram.setPictures(this.#shown);
    }, SETTLE_MS));
  }

  #fetch(view, { start_s, end_s }) {
    const width = Math.min(Math.max(Math.round(this.spectrogram.width * Math.min(devicePixelRatio, 1.5)), 300), 2400);
    const address = partUrl("picture", view, { start_s, end_s }, { width });
    const picture = this.#fetched.get(address) ?? this.#load(address, { ...view.limits, start_s, end_s });
    this.#fetched.delete(address);
    this.#fetched.set(address, picture);
    if (this.#fetched.size > KEPT) {
      const [[oldest, unused]] = this.#fetched;
      this.#fetched.delete(oldest);
      unused.then(({ url }) => URL.revokeObjectURL(url), () => {});
    }
    return picture;
  }

  async #load(address, area) {
    try {
      const response = await fetch(address);
      if (!response.ok) throw new Error(await response.text());
      const image = new Image();
      image.src = URL.createObjectURL(await response.blob());
      await image.decode();
      return { ...area, url: image.src };
    } catch (error) {
      this.#fetched.delete(address);
      throw error;
    }
  }
}
