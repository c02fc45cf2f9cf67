// Playing a stretch of sound, or one box of it, with a callback for the playhead.

const PEAK = 0.7;
const FADE_S = 0.005; // against clicks
const BAND_ROOM = 1.25; // the filters' corners lie this far outside a box

export class Player {
  #context = null;
  #source = null;
  #turn = 0;

  /** `onmove` gets the time that sounds, in the recording's seconds, and null when it is silent again. */
  constructor(onmove) {
    this.onmove = onmove;
    this.playing = false;
    this.speed = 1;
  }

  /**
   * Play `area` ({start_s, end_s}, and low_hz and high_hz to hear only that band) at full volume.
   * `url` is a sound file, which may be a data: URL, and `origin_s` the time at which that file begins.
   */
  async play(url, origin_s, area) {
    this.stop();
    const turn = this.#turn;
    this.playing = true;
    const context = (this.#context ??= new AudioContext());
    let buffer;
    try {
      buffer = await context.decodeAudioData(await (await fetch(url)).arrayBuffer());
    } catch (error) {
      if (turn === this.#turn) this.stop();
      throw error;
    }
    if (turn !== this.#turn) return;

    const first_s = Math.max(area.start_s - origin_s, 0);
    const length_s = Math.min(area.end_s - origin_s, buffer.duration) - first_s;
    const { speed } = this;
    const samples = buffer.getChannelData(0).subarray(...[first_s, first_s + length_s].map((s) => s * buffer.sampleRate));
    const volume = PEAK / samples.reduce((peak, value) => Math.max(peak, Math.abs(value)), 1e-4);
    const gain = new GainNode(context, { gain: 0 });
    const [began, ends] = [context.currentTime, context.currentTime + Math.max(length_s / speed, 2 * FADE_S)];
    gain.gain.setValueAtTime(0, began).linearRampToValueAtTime(volume, began + FADE_S);
    gain.gain.setValueAtTime(volume, ends - FADE_S).linearRampToValueAtTime(0, ends);

    const corners = { highpass: area.low_hz / BAND_ROOM, lowpass: area.high_hz * BAND_ROOM };
    const filters = Object.entries(corners)
      .filter(([, hz]) => hz > 0 && hz * speed < context.sampleRate / 2)
      .flatMap(([type, hz]) => [1, 2].map(() => new BiquadFilterNode(context, { type, frequency: hz * speed, Q: -3 })));
    this.#source = new AudioBufferSourceNode(context, { buffer, playbackRate: speed });
    [...filters, gain, context.destination].reduce((from, to) => from.connect(to), this.#source);
    this.#source.onended = () => turn === this.#turn && this.stop();
    this.#source.start(began, first_s, Math.max(length_s, 0));

    const follow = () => {
      if (turn !== this.#turn) return;
      this.onmove(origin_s + first_s + Math.min((context.currentTime - began) * speed, length_s));
      requestAnimationFrame(follow);
    };
    follow();
  }

  stop() {
    this.#turn++;
    this.#source?.stop();
    this.#source = null;
    this.playing = false;
    this.onmove(null);
  }
}
