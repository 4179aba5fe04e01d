// Conveniences only: every page and form works without this file.

const main = document.querySelector("main");

const FIELDS = "textarea, select, input:not([type=hidden])";
const PATIENCE = 5;
let failures = 0;

const holdsTyping = (node) =>
  [...(node.querySelectorAll?.(FIELDS) ?? [])].some((field) => field.value !== (field.defaultValue ?? field.value));

// What the reader has typed, opened or is reviewing stays as it is.
const morphing = {
  morphStyle: "innerHTML",
  callbacks: {
    beforeNodeMorphed: (old) => !old.matches?.(`[data-keep], ${FIELDS}`),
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

showEndOfLog();
if (main.dataset.seen) setTimeout(keepUpdating, 1000);
