// The playhead. It waits for pictures that are late, and keeps in step with the sound.

import { Pictures } from "./pictures.js";
import { clamp } from "./spans.js";

const LEAD_S = 0.04;
const LONGEST_TICK_S = 0.25;

export class Player {
  frame = 0;
  isPlaying = false;
  /** Null if there is no video. */
  pictures = null;
  #time = 0;
  #tickedAt = 0;
  #request = 0;
  #sound = null;

  /** `settings` has the `speed` and `isMuted`. `loop()` gives the frames to repeat, or null. */
  constructor(result, settings, loop, onChange) {
    Object.assign(this, { result, settings, loop, onChange });
    if (result.hasSound) {
      this.#sound = Object.assign(new Audio(), { preload: "none" });
      this.#sound.src = `${result.path}/sound.wav?prediction=${result.prediction}`;
    }
  }

  showFace(face) {
    if (this.result.mediaProblem || this.pictures?.face === face) return;
    this.pictures?.stop();
    this.pictures = new Pictures(this.result, face, this.onChange);
    this.pictures.want(this.frame, this.isPlaying);
  }

  seek(frame) {
    this.#show(clamp(frame, 0, this.result.length - 1));
    this.#time = this.result.edges[this.frame];
    this.#sound?.pause();
  }

  play() {
    if (this.isPlaying) return;
    this.isPlaying = true;
    this.seek(this.frame === this.result.length - 1 ? 0 : this.frame);
    this.#tickedAt = performance.now();
    this.#request = requestAnimationFrame(() => this.#tick());
  }

  pause() {
    this.isPlaying = false;
    cancelAnimationFrame(this.#request);
    this.seek(this.frame);
  }

  close() {
    this.pause();
    this.pictures?.stop();
    this.#sound?.removeAttribute("src");
    this.#sound?.load();
  }

  #show(frame) {
    this.frame = frame;
    this.pictures?.want(frame, this.isPlaying);
    this.onChange();
  }

  #tick() {
    const { result, pictures, settings } = this;
    const now = performance.now();
    const elapsed = Math.min((now - this.#tickedAt) / 1000, LONGEST_TICK_S);
    this.#tickedAt = now;
    this.#request = requestAnimationFrame(() => this.#tick());

    let time = this.#time + elapsed * settings.speed;
    if (this.#sound && !this.#sound.paused && !this.#sound.error) {
      const heard = this.#sound.currentTime;
      time = Math.max(this.#time, clamp(time, heard, heard + LEAD_S));
    }
    const [frame, loop] = [result.frameAt(time), this.loop()];
    if (loop && (time >= result.edges[loop[1] + 1] || frame < loop[0])) return this.seek(loop[0]);
    if (pictures && !pictures.get(frame)) {
      if (pictures.problem) return this.pause();
      this.#sound?.pause();
      return pictures.want(frame, true);
    }
    this.#time = time;
    if (frame !== this.frame) this.#show(frame);
    if (time >= result.duration) this.pause();
    else this.#keepSounding();
  }

  #keepSounding() {
    const sound = this.#sound;
    if (!sound || sound.error) return;
    // Near its end, a sound that is started would play from its beginning.
    if (this.settings.isMuted || this.#time > this.result.duration - LEAD_S) return sound.pause();
    if (sound.playbackRate !== this.settings.speed) sound.playbackRate = this.settings.speed;
    if (sound.paused) {
      sound.currentTime = this.#time;
      sound.play().catch(() => {}); // A pause before it has begun rejects this.
    }
  }
}
