"use strict";
// The page is complete without this. It adds the filters, the keys, copying and the choice of theme.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

const system = matchMedia("(prefers-color-scheme: dark)");
const theme = one("#theme");
const isDark = () => (document.documentElement.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark";
const nameTheme = () => (theme.textContent = isDark() ? "Light" : "Dark");
theme.addEventListener("click", () => {
  document.documentElement.dataset.theme = isDark() ? "light" : "dark";
  nameTheme();
});
system.addEventListener("change", nameTheme);
nameTheme();
theme.hidden = false;

for (const button of all(".command")) {
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(button.textContent);
      button.classList.add("copied");
      setTimeout(() => button.classList.remove("copied"), 1500);
    } catch {
      getSelection().selectAllChildren(button);
    }
  });
}

const steps = all("#timeline li").map((item) => ({ item, text: item.textContent.toLowerCase() }));
const chips = all("#filters button");
const search = one("#search");
const session = one("#session");
let tag = "all";

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { item, text } of steps) {
    const inSession = !session?.value || item.dataset.session === session.value;
    const isTagged = item.dataset.tags.split(" ").includes(tag);
    item.hidden = !(inSession && isTagged && words.every((word) => text.includes(word)));
  }
  for (const chip of chips) chip.setAttribute("aria-pressed", chip.dataset.tag === tag);
  const shown = steps.filter(({ item }) => !item.hidden).length;
  const count = shown ? `${shown} of ${steps.length} shown` : "Nothing matches. Esc clears the filters.";
  one("#status").textContent = shown === steps.length ? "" : count;
}

function clear() {
  tag = "all";
  search.value = "";
  if (session) session.value = "";
  search.blur();
  filter();
}

function move(by) {
  const rows = all("#timeline li:not([hidden]) summary");
  const at = rows.findIndex((row) => row.parentElement.contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.focus();
}

const keys = { t: () => theme.click() };
if (steps.length) {
  Object.assign(keys, { j: () => move(1), k: () => move(-1), "/": () => search.focus(), Escape: clear });
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      tag = chip.dataset.tag;
      filter();
    });
  }
  search.addEventListener("input", filter);
  session?.addEventListener("change", filter);
  one("#filters").hidden = one("#keys").hidden = false;
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select") && event.key !== "Escape";
  if (keys[event.key] && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    keys[event.key]();
  }
});
