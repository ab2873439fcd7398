// The video and the enlarged face, with the clock and the playback settings under them.

import { byId, setText } from "./dom.js";
import { clock } from "./format.js";

export class Stage {
  #shown = null;
  #isDecoding = false;

  constructor(app) {
    this.app = app;
  }

  render({ result, player, frame, lane, isLooping }) {
    const { speed, isMuted } = this.app.settings;
    const picture = player.pictures?.get(frame);
    const problem = result.mediaProblem ?? (picture ? "" : player.pictures.problem);
    const stage = byId("stage");
    stage.classList.toggle("empty", Boolean(problem));
    stage.classList.toggle("waiting", !picture);
    setText(byId("media-problem"), problem);
    if (picture && picture !== this.#shown && !this.#isDecoding) this.#draw(picture, frame);

    setText(byId("time"), clock(result.edges[frame]));
    setText(byId("duration"), clock(result.duration));
    setText(byId("frame"), `${frame}`);
    setText(byId("speed"), `${speed}×`);
    setText(byId("face-number"), `Face ${lane.face}`);
    byId("play").ariaPressed = player.isPlaying;
    byId("loop").ariaPressed = isLooping;
    byId("mute").ariaPressed = isMuted || !result.hasSound;
  }

  /** Forget the picture, so that one person's face never stands over another's events. */
  clear() {
    this.#shown = null;
    for (const id of ["face", "scene"]) byId(id).getContext("2d").reset();
  }

  async #draw(picture, frame) {
    [this.#shown, this.#isDecoding] = [picture, true];
    const image = await createImageBitmap(new Blob([picture], { type: "image/jpeg" }));
    const side = image.height;
    const parts = [
      ["face", 0, side],
      ["scene", side, image.width - side],
    ];
    for (const [id, left, width] of this.#shown ? parts : []) {
      const canvas = byId(id);
      if (canvas.width !== width || canvas.height !== side)
        [canvas.width, canvas.height] = [width, side];
      canvas.getContext("2d").drawImage(image, -left, 0);
      canvas.dataset.frame = frame;
    }
    image.close();
    this.#isDecoding = false;
    this.app.repaint();
  }
}
