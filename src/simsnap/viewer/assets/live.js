// The buttons of a live page, and the requests that keep it up to date.

import { byId, say } from "dom.js";
import { historyOf } from "history.js";

const PAUSED_POLL_MS = 400;

export async function connect(store, view, change) {
  const token = new URLSearchParams(location.search).get("token");
  let status = { seen: 0, version: -1, playing: false };
  // One request at a time, since each says how much of the log the page has.
  let queue = Promise.resolve();

  function ask(command, number = 0, body = undefined) {
    queue = queue.then(async () => {
      const query = new URLSearchParams({
        token,
        number,
        seen: status.seen,
        version: status.version,
      });
      const response = await fetch(`/${command}?${query}`, { method: "POST", body });
      if (!response.ok) return say(await response.text(), true);
      await show(await response.arrayBuffer(), command !== "news");
    });
    return (queue = queue.catch((error) => {
      status.playing = false;
      say(error instanceof TypeError ? "The simulation does not answer." : String(error), true);
    }));
  }

  function show(records, jumpToNow) {
    const before = store.frames.length - 1;
    const news = store.read(records);
    if (!news) return;
    status = news;
    say(status.message, status.failed);
    byId("now").textContent = `step ${status.step}`;
    byId("play").disabled = status.playing;
    byId("pause").disabled = !status.playing;
    const now = store.frames.length - 1;
    return change({
      history: historyOf(store.frames),
      selected: jumpToNow || view.selected >= before ? now : view.selected,
      compared: view.compared === before ? now : view.compared,
    });
  }

  for (const command of ["pause", "step", "save", "write"])
    byId(command).onclick = () => ask(command);
  byId("play").onclick = () => ask("play", byId("rate").value);
  byId("rate").onchange = () => status.playing && ask("play", byId("rate").value);
  byId("restore").onclick = () => ask("restore", view.selected);
  byId("rewind").onclick = () => ask("rewind", byId("rewind-step").value);
  byId("choose-file").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    if (target.files.length) await ask("load", 0, target.files[0]);
    target.value = "";
  };
  byId("live").hidden = false;

  // Drawing replaces the rows, which would swallow a click or a drag that is under way.
  let pressed = false;
  addEventListener("pointerdown", () => (pressed = true), true);
  for (const event of ["pointerup", "pointermove"]) {
    addEventListener(event, ({ buttons }) => (pressed = buttons > 0), true);
  }

  for (;;) {
    if (!pressed) await ask("news");
    await new Promise((resolve) => setTimeout(resolve, status.playing ? 0 : PAUSED_POLL_MS));
  }
}
