// The keyboard, and the bar at the top.
const root = document.documentElement;

if (localStorage.theme) root.dataset.theme = localStorage.theme;

document.getElementById("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  if (theme === system) localStorage.removeItem("theme");
  else localStorage.theme = theme;
};

document.getElementById("help").onclick = () => document.getElementById("keys").showModal();

for (const button of document.querySelectorAll("dialog button")) {
  button.onclick = () => button.closest("dialog").close(button.value);
}

document.getElementById("find").onsubmit = (event) => {
  event.preventDefault();
  const field = event.target.what;
  const what = field.value.trim();
  if (!what) return;
  const [, letter, id, task] = what.toLowerCase().match(/^([aw]?)(\d+)(?:\[(\d+)\])?$/) ?? [];
  const kinds = { "": "jobs", a: "arrays", w: "flows" };
  location.hash = id ? ["", kinds[letter], id, task].join("/").replace(/\/$/, "") : `/sites/${encodeURIComponent(what)}`;
  field.value = "";
  field.blur();
};

function step(by) {
  const rows = [...document.querySelectorAll("main tbody th a")];
  rows[Math.max(0, rows.indexOf(document.activeElement) + by)]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.matches("input")) event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const bound = [...document.querySelectorAll(".top [data-key]")].find((e) => e.dataset.key === event.key);
  if (event.key === "j") step(1);
  else if (event.key === "k") step(-1);
  else if (bound?.matches("input")) bound.focus();
  else if (bound) bound.click();
  else return;
  event.preventDefault();
});
