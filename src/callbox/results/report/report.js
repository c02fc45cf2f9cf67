// The report's examples: drawing and playing them, and their filters.

import { Player } from "player.js";
import { Spectrogram, clock } from "spectrogram.js";

let sounding = { button: null, views: [] };
const player = new Player((seconds) => {
  sounding.button?.setAttribute("aria-pressed", seconds !== null);
  for (const view of sounding.views) view.setPlayhead(seconds);
});

function setUpExample(article) {
  const { picture, sound } = article.dataset;
  const area = JSON.parse(article.dataset.area);
  article.querySelector("time").textContent = clock(area.start_s, 1) + (area.start_s < 60 ? " s" : "");
  const views = [...article.querySelectorAll(".view")].map((frame) => {
    const view = new Spectrogram(frame);
    view.setPictures([{ ...area, url: picture }]);
    view.setBoxes(JSON.parse(frame.dataset.boxes));
    view.show(area);
    return view;
  });
  const parts = { area: { start_s: area.start_s, end_s: area.end_s }, subject: JSON.parse(article.dataset.subject) };
  for (const button of article.querySelectorAll("button")) {
    button.onclick = () => {
      const stops = player.playing && sounding.button === button;
      player.stop();
      sounding = { button, views };
      if (!stops) player.play(sound, area.start_s, parts[button.value]);
    };
  }
}

/** The choices are kept in the address, so they hold after Back and after a reload. */
function setUpFilters(section) {
  const articles = [...section.querySelectorAll("article")];
  const filters = [...section.querySelectorAll("select")];
  const key = (filter) => `${section.id}-${filter.name}`;
  const passes = (article, some) => some.every(({ name, value }) => !value || article.dataset[name] === value);

  function apply() {
    for (const article of articles) article.hidden = !passes(article, filters);
    for (const filter of filters) {
      const left = articles.filter((article) => passes(article, filters.filter((other) => other !== filter)));
      const values = new Set(["", ...left.map((article) => article.dataset[filter.name])]);
      for (const option of filter.options) option.hidden = option.disabled = !values.has(option.value);
    }
  }

  function restore() {
    const query = new URLSearchParams(location.search);
    for (const filter of filters) filter.value = query.get(key(filter)) ?? "";
    // An address from before the last run may name what is no longer there.
    const isStale = !articles.some((article) => passes(article, filters));
    for (const filter of filters) if (isStale || filter.selectedIndex < 0) filter.value = "";
    apply();
  }

  section.addEventListener("change", ({ target }) => {
    apply();
    const address = new URL(location);
    if (target.value) address.searchParams.set(key(target), target.value);
    else address.searchParams.delete(key(target));
    history.replaceState(null, "", address);
  });
  for (const event of ["pageshow", "popstate"]) addEventListener(event, restore);
  restore();
}

// Drawing hundreds of spectrograms at once would hold up the page, so each waits until it comes near.
const waiting = new Set(document.querySelectorAll("article"));
const draw = (article) => waiting.delete(article) && setUpExample(article);
const observer = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "200%" },
);
for (const article of waiting) observer.observe(article);
addEventListener("beforeprint", () => waiting.forEach(draw));
document.querySelectorAll("section:has(select)").forEach(setUpFilters);
