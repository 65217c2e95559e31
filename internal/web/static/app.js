// The shell: it keeps the view that the address names up to date, and sends the controls.
import { merge } from "./merge.js";
import "./keys.js";

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const result = document.getElementById("result");

// After each answer the daemon gets a rest: a second, or more if the view was costly.
const rest = (milliseconds) => Math.min(Math.max(1000, 4 * milliseconds), 5000);

// The token comes in the fragment, which no server or log sees, and is kept for this port alone.
function takeToken() {
  const given = location.hash.match(/^#token=(\w+)$/);
  if (!given) return;
  localStorage.token = given[1];
  history.replaceState(null, "", "#/");
}

async function call(path, options) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${localStorage.token}` } });
  return { status: response.status, ok: response.ok, text: await response.text() };
}

const unreachable = { ok: false, status: 502, text: "No answer from gw web. It has ended, or the tunnel to it is down." };

let shown; // the path of the view in `main`
let timer;
let request;

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const view = location.hash.startsWith("#/") ? location.hash.slice(1) : "/";
  const began = performance.now();
  const answer = await call(`view${view}`, { signal }).catch(() => unreachable);
  if (signal.aborted) return;

  const path = view.split("?")[0];
  const passing = answer.status >= 500 && path === shown;
  if (answer.ok) present(path, answer.text);
  else if (!passing) present(path, "");
  main.classList.toggle("stale", passing);
  trouble.hidden = answer.ok;
  if (!answer.ok && trouble.textContent !== answer.text) trouble.textContent = answer.text;
  if (!document.hidden) timer = setTimeout(refresh, rest(performance.now() - began));
}

function present(path, html) {
  const parsed = document.createElement("template");
  parsed.innerHTML = html;
  if (path === shown) {
    merge(main, parsed.content);
  } else {
    main.replaceChildren(parsed.content);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    shown = path;
  }
  document.title = [main.querySelector("h1")?.textContent, "Gridwright"].filter(Boolean).join(" · ");
  for (const place of document.querySelectorAll("#places a")) place.ariaCurrent = place.hash === `#${path}`;
}

function confirmed(question) {
  const dialog = document.getElementById("confirm");
  document.getElementById("question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue !== "")));
}

let fading;

main.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  if (button.ariaDisabled === "true") return;
  const body = new URLSearchParams(new FormData(form, button));
  if (button.value === "kill" && !(await confirmed(`Kill ${form.dataset.subject}?`))) return;
  const answer = await call("control", { method: "POST", body }).catch(() => unreachable);
  result.textContent = answer.text.trim();
  result.dataset.state = answer.ok ? "succeeded" : "failed";
  clearTimeout(fading);
  fading = setTimeout(() => (result.textContent = ""), 10_000);
  refresh();
});

function arrive() {
  takeToken();
  refresh();
}

addEventListener("hashchange", arrive);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
arrive();
