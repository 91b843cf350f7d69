// The buttons of a live page, and the requests that keep it up to date.

import { byId, say } from "dom.js";
import { historyOf } from "history.js";

const PAUSED_POLL_MS = 400;
const UPLOAD_LIMIT = 2 ** 30;

function onEnter(id, act) {
  byId(id).addEventListener("keydown", ({ key }) => key === "Enter" && act());
}

export async function connect(store, view, change) {
  const token = new URLSearchParams(location.search).get("token");
  let status = { seen: 0, version: -1, playing: false };
  // One request at a time, since each says how much of the log the page has.
  let queue = Promise.resolve();
  // What is wrong with an entry. It stays until the next command, or until the run fails.
  let complaint = "";

  function complain(text) {
    say((complaint = text), true);
  }

  /** Sends the whole number in a box, or says under the box's name what it takes. */
  function askWith(command, id, name) {
    const { valueAsNumber: number, min, max } = byId(id);
    if (Number.isInteger(number) && number >= min && number <= max) return ask(command, number);
    complain(`${name}: enter a whole number from ${min} ${number > max ? `to ${max}` : "up"}`);
  }

  function ask(command, number = 0, body = undefined) {
    if (command !== "news") complaint = "";
    queue = queue.then(async () => {
      const query = new URLSearchParams({
        token,
        number,
        file: body?.name ?? "",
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

  function show(records, isAnswer) {
    const before = store.frames.length - 1;
    const news = store.read(records);
    if (!news) return;
    if (news.failed && news.message !== status.message) complaint = "";
    status = news;
    say(complaint || status.message, Boolean(complaint) || status.failed);
    const jumpToNow = isAnswer && !status.failed;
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
  const play = () => askWith("play", "rate", "Steps/s");
  const rewind = () => askWith("rewind", "rewind-step", "Rewind to");
  byId("play").onclick = play;
  byId("rate").onchange = () => status.playing && play();
  onEnter("rate", play);
  // By its id: by the time that the request arrives, another snapshot may be at its position.
  byId("restore").onclick = () => ask("restore", store.frames[view.selected].id ?? -1);
  byId("rewind").onclick = rewind;
  onEnter("rewind-step", rewind);
  byId("choose-file").onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    const [file] = target.files;
    if (file?.size > UPLOAD_LIMIT) complain(`Load file: ${file.name} is over 1 GiB`);
    else if (file) await ask("load", 0, file);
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
