// Conveniences only: every page and form works without this file.

const main = document.querySelector("main");

const FIELDS = "textarea, select, input:not([type=hidden])";
const PATIENCE = 5;
const DRAFT = `draft ${document.body.dataset.user} ${location.pathname}`;
let failures = 0;
// The form that is on its way to the server, or that its writer has given up, and since when.
let leaving = null;

const isTyped = (field) => field.value !== (field.defaultValue ?? field.value);
const holdsTyping = (node) => [...(node.querySelectorAll?.(FIELDS) ?? [])].some(isTyped);
const draftFields = () => [...main.querySelectorAll("form[method=post] :is(textarea, input:not([type]))[name]")];
// A page that changed under a form that is being sent would turn a second click into another request.
const isSending = () => leaving && Date.now() - leaving.at < 10_000;

// What the reader has typed, opened or is reviewing stays as it is, and so does each form's one-time key.
const morphing = {
  morphStyle: "innerHTML",
  callbacks: {
    beforeNodeMorphed: (old) => !old.matches?.(`[data-keep], [name=once], ${FIELDS}`),
    beforeNodeRemoved: (old) => !holdsTyping(old),
    beforeAttributeUpdated: (name) => name !== "open",
  },
};

async function update() {
  const headers = { "Shoal-Seen": main.dataset.seen, "Shoal-Reviewed": main.dataset.reviewed };
  const response = await fetch(location.href, { headers, cache: "no-store" });
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (isSending()) return;
  const log = main.querySelector(".log");
  const following = !log || log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  main.dataset.seen = fresh.dataset.seen;
  Idiomorph.morph(main, [...fresh.childNodes], morphing);
  if (following) showEndOfLog();
}

async function keepUpdating() {
  // A log's next line would clear what is being copied from it.
  const copying = !getSelection().isCollapsed && getSelection().anchorNode.parentElement?.closest(".log");
  if (!document.hidden && !copying) failures = await update().then(() => 0, () => failures + 1);
  document.querySelector("#stale").hidden = failures < PATIENCE;
  setTimeout(keepUpdating, 1000);
}

function showEndOfLog() {
  const log = main.querySelector(".log");
  if (log) log.scrollTop = log.scrollHeight;
}

document.addEventListener("click", async (event) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  const button = event.target.closest(".copy button");
  if (!button) return;
  const source = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(source);
  // The clipboard is closed to pages served over plain HTTP; the text is then at least selected.
  if (!(await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false))) return;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

document.addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector("details.menu[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-preview]");
  if (!button) return;
  const box = button.closest("[data-keep]").querySelector(".preview");
  const headers = { "X-CSRFToken": button.form.elements.csrfmiddlewaretoken.value };
  const body = document.getElementById(button.dataset.of).value;
  const response = await fetch(button.dataset.preview, { method: "POST", headers, body }).catch(() => null);
  if (response?.ok) box.innerHTML = (await response.text()) || "There is nothing to show yet.";
  else box.textContent = response?.status === 413 ? await response.text() : "There is no preview just now.";
  box.hidden = false;
});

// A preview of earlier words would mislead.
document.addEventListener("input", (event) => {
  const button = document.querySelector(`[data-of="${event.target.id}"]`);
  if (button) button.closest("[data-keep]").querySelector(".preview").hidden = true;
});

// The second click of a double click may land on the next page, or on a button that an update has just put there.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form :is(button, a)")) event.preventDefault();
  if (event.target.closest("[data-discard]")) leaving = { form: event.target.closest("form"), at: Date.now() };
});

// Where one form has many buttons, Enter presses the one that belongs to the field.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("[data-fields] input")) return;
  event.target.closest("[data-fields]").querySelector("button[name=action]")?.click();
});

document.addEventListener("submit", (event) => (leaving = { form: event.target, at: Date.now() }));

// The server keeps the text of a form that is sent. This tab keeps the rest, until the reader is back on the page.
addEventListener("pagehide", () => {
  const typed = draftFields().filter((field) => isTyped(field) && field.form !== leaving?.form);
  const draft = typed.map((field) => [field.name, field.defaultValue, field.value]);
  if (draft.length) sessionStorage.setItem(DRAFT, JSON.stringify(draft));
});

addEventListener("pageshow", () => {
  leaving = null;
  const fields = draftFields();
  if (!fields.length) return;
  for (const [name, before, text] of JSON.parse(sessionStorage.getItem(DRAFT)) ?? []) {
    // An edit of wording that has changed since would erase that change unseen.
    const field = fields.find((each) => each.name === name && each.value === before);
    if (!field) continue;
    field.value = text;
    field.closest("details")?.setAttribute("open", "");
  }
  sessionStorage.removeItem(DRAFT);
});

// What the server has put back into a field is still unsaved.
for (const field of draftFields().filter(({ name }) => main.dataset.typed.split(" ").includes(name))) {
  const text = field.value;
  field.defaultValue = "";
  field.value = text;
}

showEndOfLog();
if (main.dataset.seen) setTimeout(keepUpdating, 1000);
