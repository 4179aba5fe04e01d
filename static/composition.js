// Moves the Composition page to the slider's mix. Every figure was written by the server.

function showMix() {
  const slider = document.querySelector("#mix");
  if (!slider) return;
  document.querySelector("#mix-show").classList.add("mix-unneeded");
  slider.setAttribute("aria-valuetext", `${slider.value} %`);
  for (const share of document.querySelectorAll(".mix-share")) share.textContent = slider.value;
  for (const cursor of document.querySelectorAll(".mix-cursor")) {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${slider.value}%`);
  }
  for (const holder of document.querySelectorAll("[data-readings]")) {
    const readings = JSON.parse(holder.dataset.readings)[slider.value];
    holder.querySelectorAll(".mix-reading").forEach((cell, place) => (cell.textContent = readings[place]));
  }
}

// The address holds the view, so that Back, a reload and a copied link show this mix.
function keepMix(event) {
  if (event.target.id !== "mix") return;
  const withMix = (address) => {
    const url = new URL(address);
    url.searchParams.set("mix", event.target.value);
    return url.href;
  };
  history.replaceState(null, "", withMix(location.href));
  for (const link of document.querySelectorAll('[data-follows-mix], a[href*="/api/v1/"][href*="mix="]')) {
    link.href = withMix(link.href);
  }
}

document.addEventListener("input", showMix);
document.addEventListener("change", keepMix);
// A live update draws the mix that the page was opened with.
new MutationObserver(showMix).observe(document.querySelector("main"), { attributeFilter: ["data-seen"] });
showMix();
