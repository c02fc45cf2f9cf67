// Requests to `callbox review`. The token is part of the page's own address, so relative ones carry it.

export class Unreachable extends Error {}

export async function ask(name, order = {}) {
  let response;
  try {
    response = await fetch(name, { method: "POST", body: JSON.stringify(order) });
  } catch {
    throw new Unreachable();
  }
  if (response.status === 403) throw new Unreachable(); // a new run has a new token
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The address of a view's "picture" or "sound" between two times. */
export function partUrl(name, view, { start_s, end_s }, more = {}) {
  return `${name}?${new URLSearchParams({ view: view.id, start_s, end_s, ...more })}`;
}
