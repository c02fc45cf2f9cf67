// The mouse on the spectrogram: selecting, drawing, moving and resizing boxes.

const REACH = 5; // pixels from an edge within which it is gripped
const DRAG = 4; // pixels that tell a drag from a click
const SMALLEST = 2;

export class Pointer {
  /** Where it is over the spectrogram, or null. */
  place = null;
  #drag = null;

  /**
   * `page` has `boxes()`, `isSelected(box)` and `isFixed(box)` for those that move only once selected.
   * It is told of `click(box, adding)`, `doubleClick(box)`, `preview(box, area)` and `drop(box, area)`,
   * where the box is undefined for a new one.
   */
  constructor(spectrogram, page) {
    Object.assign(this, { spectrogram, page });
    const { svg } = spectrogram;
    svg.addEventListener("pointerdown", (event) => event.button === 0 && this.#down(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#up(event));
    svg.addEventListener("pointercancel", () => this.cancel());
    svg.addEventListener("pointerleave", () => (this.place = null));
    svg.addEventListener("dblclick", (event) => page.doubleClick(this.#under(spectrogram.at(event))[0]?.box));
  }

  get isDown() {
    return this.#drag !== null;
  }

  cancel() {
    this.#drag = null;
    this.page.preview();
  }

  /** The boxes at a place, each with the edges that are gripped there. Selected and then small ones first. */
  #under({ x, y }) {
    const hits = this.page.boxes().flatMap((box) => {
      const frame = this.spectrogram.rectangle(box);
      const [dx, dy] = [x - frame.x, y - frame.y];
      if (dx < -REACH || dy < -REACH || dx > frame.width + REACH || dy > frame.height + REACH) return [];
      // Inside a narrow box, the middle is left for moving it.
      const side = (offset, length) => {
        const inwards = Math.min(REACH, length / 4);
        return offset < inwards ? -1 : offset > length - inwards ? 1 : 0;
      };
      const [across, down] = [side(dx, frame.width), box.high_hz === null ? 0 : side(dy, frame.height)];
      const isOutside = dx < 0 || dx > frame.width;
      const isHeld = this.page.isSelected(box) && (across || down || !this.page.isFixed(box));
      return [{ box, frame, across, down, rank: [!isHeld, this.page.isFixed(box), isOutside, frame.width * frame.height] }];
    });
    return hits.sort((a, b) => a.rank.map((value, k) => value - b.rank[k]).find(Boolean) ?? 0);
  }

  #grip(place, event) {
    if (event.shiftKey) return undefined;
    // A drag inside a bout draws a call even if the bout is selected, so only its edges grip.
    return this.#under(place).find(
      ({ box, across, down }) => !this.page.isFixed(box) || (this.page.isSelected(box) && (across || down)),
    );
  }

  #down(event) {
    const from = this.spectrogram.at(event);
    if (from.x < 0 || from.y > this.spectrogram.height) return;
    this.#drag = { from, grip: this.#grip(from, event), area: null };
    this.spectrogram.svg.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const [to, drag] = [(this.place = this.spectrogram.at(event)), this.#drag];
    if (!drag) {
      this.spectrogram.svg.style.cursor = cursor(this.#grip(to, event));
    } else if (drag.area || Math.hypot(to.x - drag.from.x, to.y - drag.from.y) >= DRAG) {
      drag.area = this.#area(drag, to);
      this.page.preview(drag.grip?.box, drag.area);
    }
  }

  #up(event) {
    const drag = this.#drag;
    if (!drag) return;
    this.#drag = null;
    if (!drag.area) return this.page.click(this.#under(drag.from)[0]?.box, event.shiftKey || event.ctrlKey || event.metaKey);
    const { width, height } = this.spectrogram.rectangle(drag.area);
    const isMove = drag.grip && !drag.grip.across && !drag.grip.down;
    if (isMove || Math.min(width, height) >= SMALLEST) this.page.drop(drag.grip?.box, drag.area);
    else this.page.preview();
  }

  /** The edges that are not dragged keep their exact values. */
  #area({ from, grip }, to) {
    const { spectrogram } = this;
    if (!grip) return ordered([from.time_s, to.time_s], [from.hz, to.hz]);
    const { box, frame, across, down } = grip;
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const corners = [[frame.x, frame.y], [frame.x + frame.width, frame.y + frame.height]];
    const [first, last] = corners.map(([x, y]) => spectrogram.point(x + dx, y + dy));
    const isMove = !across && !down;
    const times_s = [isMove || across < 0 ? first.time_s : box.start_s, isMove || across > 0 ? last.time_s : box.end_s];
    const lifts = isMove && dy !== 0;
    const band_hz = [lifts || down > 0 ? last.hz : box.low_hz, lifts || down < 0 ? first.hz : box.high_hz];
    return ordered(times_s, box.high_hz === null ? null : band_hz);
  }
}

function ordered(times_s, band_hz) {
  const band = band_hz ? { low_hz: Math.min(...band_hz), high_hz: Math.max(...band_hz) } : { low_hz: null, high_hz: null };
  return { start_s: Math.min(...times_s), end_s: Math.max(...times_s), ...band };
}

function cursor(grip) {
  if (!grip) return "";
  const { across, down } = grip;
  if (across && down) return across === down ? "nwse-resize" : "nesw-resize";
  return across ? "ew-resize" : down ? "ns-resize" : "move";
}
