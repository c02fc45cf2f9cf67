// The page's state, and what each key and button does to it.

import * as edits from "./edits.js";
import * as panels from "./panels.js";
import { $ } from "./panels.js";
import { framing, Pictures } from "./pictures.js";
import { Player } from "./player.js";
import { Pointer } from "./pointer.js";
import { ask, partUrl, Unreachable } from "./server.js";
import { Spectrogram } from "./spectrogram.js";

const POLL_MS = 700;
const MAX_REMEMBERED = 5000;
const STOPPED =
  "callbox review has stopped, and takes no more edits. All that this page shows is saved. " +
  "Start it again, and open the address that it prints.";
const KEYS = {
  " ": "play", p: "playBox", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit", ",": "panLeft", ".": "panRight",
  arrowleft: "previousBox", arrowright: "nextBox", escape: "selectNone",
  a: "accept", r: "reject", d: "doubt", delete: "remove", backspace: "remove", s: "split", j: "join", l: "relabel",
  t: "teach", enter: "acceptAll", x: "rejectAll", n: "next", b: "back", u: "undo", y: "redo", "?": "help",
};
const REPEATING = ["zoomIn", "zoomOut", "panLeft", "panRight", "previousBox", "nextBox"];

// What a reload keeps: the views seen, the boxes drawn, and the steps to undo and redo, each with its view.
const memory = JSON.parse(sessionStorage.getItem(location.pathname)) ?? { view: null, seen: [], drawn: [], undo: [], redo: [] };
let shown = { view: null };
let [selected, preview, names] = [new Set(), null, {}];
let [news, refusal, noticed, wasOpen] = ["", "", memory.noticed ?? 0, false];
let [turn, queued] = [Promise.resolve(), 0];

const spectrogram = new Spectrogram($("#picture"), (visible) => pictures.sharpen(visible));
const pictures = new Pictures(spectrogram);
const player = new Player((seconds) => spectrogram.setPlayhead(seconds));
const pointer = new Pointer(spectrogram, {
  boxes: () => shown.view?.boxes ?? [],
  isSelected: (box) => selected.has(box.id),
  isFixed: (box) => isWhole(box) || box.view !== shown.view.id,
  click: (box, adding) => {
    if (!adding) selected.clear();
    if (box && !selected.delete(box.id)) selected.add(box.id);
    draw();
  },
  doubleClick: (box) => box && inTurn(() => play(box)),
  preview: (box, area) => {
    preview = area ? { ...area, id: box?.id } : null;
    draw();
  },
  drop: (box, area) => {
    const { id, label } = shown.view;
    inTurn(async () => {
      if (id !== shown.view?.id) return;
      const known = new Set(own().map((each) => each.id));
      await edit(box ? edits.reshaped(box, area) : edits.drawn(area, label));
      select(box ? [box] : own().filter((each) => !known.has(each.id) && each.confidence === null));
      if (!box) memory.drawn = [...memory.drawn, ...selected].slice(-MAX_REMEMBERED);
    });
  },
});

const own = () => shown.view?.boxes.filter((box) => box.view === shown.view.id) ?? [];
const chosen = () => shown.view?.boxes.filter((box) => selected.has(box.id)) ?? [];
const isWhole = (box) => edits.isUnsplit(box) && box.end_s - box.start_s > 0.5 * (shown.view.end_s - shown.view.start_s);

/** Actions run one after another, so that each sees the boxes as the one before left them. */
function inTurn(action, isPoll = false) {
  queued++;
  if (!isPoll) document.body.ariaBusy = "true";
  turn = turn.then(async () => {
    if (!isPoll) news = refusal = "";
    try {
      await action();
    } catch (error) {
      refusal = error instanceof Unreachable ? STOPPED : error.message;
      if (!(error instanceof Unreachable)) await request("look").catch(() => {});
    }
    if (!pointer.isDown && !isPoll) preview = null;
    if (!isPoll || refusal) draw();
    if (!--queued) document.body.ariaBusy = "false";
  });
}

/** Send an order with this tab's place and filter, and show the answer. */
async function request(name, order = {}) {
  const { state, label, recording } = Object.fromEntries(new FormData($("#filter")));
  const filter = { state, label: JSON.parse(label ?? "null"), recording: JSON.parse(recording ?? "null") };
  const answer = await ask(name, { view: memory.view, seen: memory.seen, ...filter, ...order });
  if (refusal === STOPPED) refusal = "";
  if (!answer.version) return answer;
  const { view } = answer;
  const isNew = view?.id !== shown.view?.id;
  const picture = isNew && view && !view.problem && (await pictures.first(view).catch((error) => void (refusal = error.message)));
  shown = answer;
  memory.view = view?.id ?? null;
  if (isNew) arrive(picture);
  if (answer.notices.length > noticed) news = answer.notices.slice(noticed).join(" ");
  noticed = memory.noticed = answer.notices.length;
  panels.showOverview(answer, (id) => inTurn(() => request("look", { view: id })));
  panels.showView(answer, names.out);
  draw();
  if (isNew && answer.queue.length) ask("ahead", { view: answer.queue[0].id }).then((next) => next.problem || pictures.first(next)).catch(() => {});
  return answer;
}

function arrive(picture) {
  const { view } = shown;
  player.stop();
  pointer.cancel();
  selected.clear();
  wasOpen = !own().every(edits.isReviewed);
  pictures.show(view, picture);
  if (!view) return;
  spectrogram.show(framing(view), view.limits);
  memory.seen = [...memory.seen.filter((id) => id !== view.id), view.id].slice(-MAX_REMEMBERED);
}

function draw() {
  const { view } = shown;
  const boxes = (view?.boxes ?? []).map((box) => {
    const [isSelected, isOther] = [selected.has(box.id), box.view !== view.id];
    const kinds = [box.review || "open", isOther && "other", isWhole(box) && "whole", isSelected && "selected"];
    return {
      ...box,
      ...(preview?.id === box.id ? preview : {}),
      kind: kinds.filter(Boolean).join(" "),
      caption: (isSelected && selected.size === 1) || (!isOther && box.label !== view.label) ? box.label : "",
      handles: isSelected,
    };
  });
  const bout = view?.annotation_id && !own().some(isWhole) ? [{ ...view, id: undefined, kind: "bout" }] : [];
  const sketch = preview && preview.id === undefined ? [{ ...preview, kind: "accepted" }] : [];
  spectrogram.setBoxes([...bout, ...boxes.sort((a, b) => a.handles - b.handles), ...sketch]);
  panels.showSelection(chosen(), Boolean(view));
  panels.showHint(view, own(), news);
  const unwritten = shown.problem && `Your edits are kept, but ${names.out} is not brought up to date until this is put right. ${shown.problem}`;
  panels.showProblem([refusal, unwritten].filter(Boolean).join("\n"));
  const teaching = shown.waiting ? `Teaching: ${shown.waiting.toLocaleString("en")} to go` : "";
  $("#saved").textContent = refusal === STOPPED ? "Stopped" : teaching || `Edits are saved to ${names.out}`;
}

function select(boxes) {
  selected = new Set(boxes.map((box) => box.id));
  const [box, { start_s, end_s }] = [boxes.at(-1), spectrogram.visible];
  if (box && (box.end_s < start_s || box.start_s > end_s)) {
    spectrogram.pan((box.start_s + box.end_s - start_s - end_s) / 2 / (end_s - start_s));
  }
}

/** An order that can be undone. */
async function step(name, order) {
  const { view } = memory;
  const answer = await request(name, order);
  if (answer.step) [memory.undo, memory.redo] = [[...memory.undo, { step: answer.step, view }].slice(-MAX_REMEMBERED), []];
  return answer;
}

const edit = (list, more = {}) => list.length && step("edit", { edits: list, ...more });

async function takeBack(from, to) {
  const last = from.pop();
  if (!last) return void (news = from === memory.undo ? "There is nothing to undo." : "There is nothing to redo.");
  const answer = await request("undo", last);
  if (answer.step) to.push({ ...last, step: answer.step });
  wasOpen ||= !own().every(edits.isReviewed);
}

/** A verdict on the selection, which then moves on to the next box that has none. */
async function judge(review) {
  const boxes = chosen();
  if (!boxes.length) return void (news = "Select a box first, with a click or with the arrow keys.");
  await edit(review ? edits.judged(boxes, review) : edits.deleted(boxes, memory.drawn));
  select(own().filter((box) => !edits.isReviewed(box) && !isWhole(box) && box.start_s >= boxes[0].start_s).slice(0, 1));
}

async function finish(review, forDoubtful) {
  let list = edits.finished(own(), review, forDoubtful);
  if (!list.length && review === "rejected") list = edits.judged(own(), review);
  await (edit(list, { advance: true }) || request("look", { advance: true }));
}

function moveSelection(by, adding) {
  const [boxes, now] = [own(), chosen()];
  const from = boxes.indexOf(by > 0 ? now.at(-1) : now[0]);
  const box = from < 0 ? boxes.at(by > 0 ? 0 : -1) : boxes[from + by];
  if (box) select([...(adding ? now : []), box]);
}

function play(area) {
  const start_s = Math.max(area.start_s, shown.view.limits.start_s);
  return player.play(partUrl("sound", shown.view, { ...area, start_s }), start_s, area);
}

function zoom(factor) {
  const [box] = chosen();
  spectrogram.zoom(factor, box ? (box.start_s + box.end_s) / 2 : pointer.place?.time_s);
}

const actions = {
  play: () => (player.playing ? player.stop() : play({ start_s: spectrogram.visible.start_s, end_s: spectrogram.visible.end_s })),
  playBox: () => chosen().length && play(chosen()[0]),
  zoomIn: () => zoom(1.6),
  zoomOut: () => zoom(1 / 1.6),
  fit: () => spectrogram.zoomTo(framing(shown.view)),
  panLeft: () => spectrogram.pan(-0.4),
  panRight: () => spectrogram.pan(0.4),
  previousBox: (event) => moveSelection(-1, event.shiftKey),
  nextBox: (event) => moveSelection(1, event.shiftKey),
  selectNone: () => {
    pointer.cancel();
    selected.clear();
  },
  accept: () => judge("accepted"),
  reject: () => judge("rejected"),
  doubt: () => judge("doubtful"),
  remove: () => judge(null),
  split: (event, time_s) => {
    const isUnder = (box) => box.start_s < time_s && time_s < box.end_s;
    const box = chosen().find(isUnder) ?? chosen()[0] ?? own().find((each) => isUnder(each) && !isWhole(each));
    return box && edit(edits.split(box, isUnder(box) ? time_s : (box.start_s + box.end_s) / 2));
  },
  join: () => {
    const boxes = chosen();
    const isNext = (box) => box.start_s >= boxes[0].start_s && box !== boxes[0] && box.review !== "rejected" && !isWhole(box);
    if (boxes.length === 1) boxes.push(...own().filter(isNext).slice(0, 1));
    return boxes.length > 1 ? edit(edits.joined(boxes)) : (news = "Select two boxes or more, with Shift.");
  },
  relabel: () => {
    const [first, ...rest] = chosen();
    $("#relabel span").textContent = `The label of ${first ? (rest.length ? "these boxes" : "this box") : "this bout"}`;
    $("#relabel input").value = first?.label ?? shown.view.label;
    $("#relabel").showModal();
    $("#relabel input").select();
  },
  teach: async () => {
    news = "Teaching…";
    selected.clear();
    draw();
    news = panels.taughtNews((await step("teach", { again: wasOpen })).taught);
  },
  acceptAll: (event) => finish("accepted", event.shiftKey ? "rejected" : "accepted"),
  rejectAll: () => finish("rejected"),
  next: () => request("look", { advance: true }),
  back: () => {
    if (shown.view && memory.seen.length > 1) memory.seen.pop();
    return request("look", { view: memory.seen.at(-1) ?? null });
  },
  undo: () => takeBack(memory.undo, memory.redo),
  redo: () => takeBack(memory.redo, memory.undo),
  help: () => $("#help").showModal(),
};

function act(name, event) {
  const time_s = pointer.place?.time_s;
  inTurn(() => (shown.view || ["back", "undo", "redo", "help"].includes(name)) && actions[name](event, time_s));
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isUndoKey = (event.ctrlKey || event.metaKey) && "zy".includes(key);
  const name = isUndoKey ? (key === "y" || event.shiftKey ? "redo" : "undo") : KEYS[key];
  const isForControl = event.target.matches("select") || (event.target.matches("button") && [" ", "enter"].includes(key));
  if (!name || isForControl || $("dialog[open]") || (!isUndoKey && (event.ctrlKey || event.metaKey || event.altKey))) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(name)) act(name, event);
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.do) act(button.dataset.do, event);
  if (event.detail) button?.blur(); // or Enter would press it again
});
document.addEventListener("change", (event) => event.target.matches("select") && event.target.blur());
$("#speed").addEventListener("change", (event) => (player.speed = Number(event.target.value)));
$("#filter").addEventListener("change", () =>
  inTurn(() => {
    memory.seen = [];
    return request("look", { advance: true });
  }),
);
$("#relabel form").addEventListener("submit", (event) => {
  event.preventDefault();
  $("#relabel").close();
  const [label, isBout] = [$("#relabel input").value, !chosen().length];
  const boxes = isBout ? own().filter((box) => box.label === shown.view.label) : chosen();
  inTurn(() => edit(edits.relabelled(boxes, label, isBout)));
});
addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, JSON.stringify(memory)));
addEventListener("beforeunload", (event) => document.body.ariaBusy === "true" && event.preventDefault());

spectrogram.followWheel();
spectrogram.draw();
inTurn(async () => {
  names = await ask("lists");
  document.title = `${names.table} · callbox review`;
  $("#table").textContent = names.table;
  if (!(await request("look")).view) {
    $("[name=state]").value = "all";
    await request("look");
  }
  panels.setChoices($("[name=recording]"), names.recordings);
});
setInterval(() => {
  if (!queued && !pointer.isDown && !document.hidden) inTurn(() => request("look", { version: shown.version }), true);
}, POLL_MS);
