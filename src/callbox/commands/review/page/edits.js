// What each correction does to boxes, as the edits that the server takes: {box, before, after}.
// Whatever a person shapes is accepted.

const FIELDS = ["start_s", "end_s", "low_hz", "high_hz", "label", "confidence", "review"];

const fields = (box) => Object.fromEntries(FIELDS.map((name) => [name, box[name]]));
const changed = (box, change) => ({ box: box.id, before: fields(box), after: { ...fields(box), ...change } });
const removed = (box) => ({ box: box.id, before: fields(box), after: null });

/** As `is_reviewed` in boxes.py. */
export const isReviewed = (box) =>
  ["accepted", "rejected"].includes(box.review) || (box.review === "doubtful" && box.confidence === null);

/** Whether it is a bout that has no calls yet. */
export const isUnsplit = (box) => box.review === "doubtful" && box.confidence === 0;

function rounded(area) {
  const round = (value, factor) => (value === null ? null : Math.round(value * factor) / factor);
  const [start_s, end_s] = [area.start_s, area.end_s].map((s) => round(s, 1e4));
  return { start_s, end_s, low_hz: round(area.low_hz, 10), high_hz: round(area.high_hz, 10) };
}

export function drawn(area, label) {
  return [{ after: { ...rounded(area), label, confidence: null, review: "accepted" } }];
}

export function reshaped(box, area) {
  return [changed(box, { ...rounded(area), review: "accepted" })];
}

export function judged(boxes, review) {
  return boxes.map((box) => changed(box, review === "doubtful" ? { review, confidence: null } : { review }));
}

/** Only boxes whose id is in `drawn` go. Others stay as rejected ones, or their source would bring them back. */
export function deleted(boxes, drawn) {
  return boxes.map((box) => (drawn.includes(box.id) ? removed(box) : changed(box, { review: "rejected" })));
}

/** The verdict on all that is unreviewed. An unsplit bout gives way to the calls that were drawn in it. */
export function finished(boxes, review, forDoubtful = review) {
  const hasCalls = boxes.some((box) => box.review === "accepted");
  const open = boxes.filter((box) => !isReviewed(box));
  return open.map((box) =>
    isUnsplit(box) && hasCalls ? removed(box) : changed(box, { review: box.review ? forDoubtful : review }),
  );
}

export function split(box, time_s) {
  const at_s = Math.round(time_s * 1e4) / 1e4;
  if (at_s - box.start_s < 1e-4 || box.end_s - at_s < 1e-4) return [];
  const second = { ...fields(box), start_s: at_s, review: "accepted" };
  return [changed(box, { end_s: at_s, review: "accepted" }), { box: box.id, after: second }];
}

export function joined([first, ...rest]) {
  const all = (name) => [first, ...rest].map((box) => box[name]);
  const hasBand = !all("high_hz").includes(null);
  const hull = {
    start_s: Math.min(...all("start_s")),
    end_s: Math.max(...all("end_s")),
    low_hz: hasBand ? Math.min(...all("low_hz")) : null,
    high_hz: hasBand ? Math.max(...all("high_hz")) : null,
  };
  return [changed(first, { ...hull, review: "accepted" }), ...rest.map(removed)];
}

/** Naming single boxes accepts them, or teaching would replace them. Naming a bout judges none. */
export function relabelled(boxes, label, isBout) {
  return boxes.map((box) => changed(box, isBout || isReviewed(box) || isUnsplit(box) ? { label } : { label, review: "accepted" }));
}
