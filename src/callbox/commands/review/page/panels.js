// The page's words and lists. Users' text is only ever set as text.

import { isReviewed, isUnsplit } from "./edits.js";
import { clock } from "./spectrogram.js";

export const $ = (selector) => document.querySelector(selector);

const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
const named = (label) => label || "Without a label";

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

/** A filter's choices. Each value is JSON, so that an empty label differs from "All". */
export function setChoices(select, values) {
  const chosen = JSON.parse(select.value || "null");
  const all = [null, ...new Set([...values, ...(chosen === null ? [] : [chosen])])];
  if (select.dataset.all === JSON.stringify(all)) return;
  select.dataset.all = JSON.stringify(all);
  select.replaceChildren();
  for (const value of all) {
    select.append(new Option(value === null ? "All" : named(value), JSON.stringify(value), false, value === chosen));
  }
}

export function showOverview({ progress, queue, labels }, go) {
  Object.assign($("progress"), { max: progress.views || 1, value: progress.views - progress.views_left });
  $("#progress").textContent =
    `${progress.views_left.toLocaleString("en")} of ${count(progress.views, "bout")} left\n` +
    `${progress.boxes_left.toLocaleString("en")} of ${count(progress.boxes, "box", "boxes")} left`;
  setChoices($("[name=label]"), labels);
  $("#labels").replaceChildren(...labels.map((label) => new Option(label, label)));
  $("#queue").replaceChildren(
    ...queue.map((view) => {
      const sureness = view.sureness === null ? "done" : view.sureness ? `${Math.round(100 * view.sureness)}%` : "new";
      const [item, button] = [element("li"), element("button")];
      button.append(element("bdi", named(view.label)), element("span", sureness));
      button.append(element("bdi", view.recording), element("span", clock(view.start_s, 1) + (view.start_s < 60 ? " s" : "")));
      button.onclick = () => go(view.id);
      item.append(button);
      return item;
    }),
  );
}

export function showView({ view, progress }, out) {
  $("#label").textContent = view ? named(view.label) : "";
  $("#place").textContent = view ? place(view) : "";
  $("#empty").hidden = Boolean(view && !view.problem);
  const [title, text] = view
    ? ["This cannot be shown", view.problem]
    : progress.boxes && !progress.boxes_left
      ? ["All reviewed", `Your boxes are in ${out}. Choose Show: All to see them again.`]
      : ["Nothing to show", "No bout fits the filter."];
  $("#empty h2").textContent = title;
  $("#empty p").textContent = text;
}

function place(view) {
  const isPart = view.start_s > view.bout_start_s || view.end_s < view.bout_end_s;
  const times = `${clock(view.start_s)} to ${clock(view.end_s)}${view.end_s < 60 ? " s" : ""}`;
  return [view.recording, view.channel && `channel ${view.channel}`, times, isPart && "part of a longer bout"]
    .filter(Boolean)
    .join("  ·  ");
}

/** What to do next, unless there is `news`. */
export function showHint(view, boxes, news) {
  $("#hint").classList.toggle("news", Boolean(news));
  $("#hint").hidden = !view && !news;
  if (news || !view) return void ($("#hint").textContent = news);
  const left = boxes.filter((box) => !isReviewed(box));
  const hasCalls = boxes.some((box) => box.review === "accepted");
  const accepting = left.some((box) => box.review) ? "Enter accepts all, Shift+Enter rejects the doubtful" : "Enter accepts what you see";
  let hint = `${count(left.length, "box", "boxes")} to review. ${accepting}. If it is wrong, correct a call or two and press T.`;
  if (!left.length) hint = "This bout is reviewed. Enter goes on to the next.";
  else if (left.every(isUnsplit)) {
    if (hasCalls) hint = "Press T to have the other calls found, or Enter if you have drawn them all.";
    else if (view.examples) hint = "No calls here yet. Press T to look for them, or draw them. Enter takes the whole box for one call.";
    else hint = "Drag round a call or two, and press T to have the rest found. Enter takes the whole box for one call.";
  }
  $("#hint").textContent = hint;
}

export function taughtNews({ label, views, examples, lengths_s }) {
  const from = examples ? `from ${count(examples, "example")}` : "as estimated without examples";
  return `${named(label)}: calls of ${lengths_s.map((s) => Number(s.toPrecision(2))).join(" or ")} s, ${from}. Redone with that: ${count(views, "bout")}. U takes it back.`;
}

export function showSelection(boxes, hasView) {
  for (const button of document.querySelectorAll("nav button")) {
    const isFree = ["back", "undo"].includes(button.dataset.do);
    button.disabled = !isFree && (!hasView || ("needsBox" in button.dataset && !boxes.length));
  }
  const [box] = boxes;
  const parts = boxes.length === 1 && [
    `${clock(box.start_s, 3)}, for ${(box.end_s - box.start_s).toFixed(3)} s`,
    box.high_hz !== null && `${(box.low_hz / 1000).toFixed(2)} to ${(box.high_hz / 1000).toFixed(2)} kHz`,
    box.confidence && `confidence ${box.confidence.toFixed(2)}`,
    box.review,
  ];
  $("#selection").textContent = parts ? parts.filter(Boolean).join("  ·  ") : box ? `${boxes.length} boxes` : "";
}

export function showProblem(text) {
  $("#problem").textContent = text;
  $("#problem").hidden = !text;
}
