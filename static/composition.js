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

document.addEventListener("input", showMix);
// A live update draws the mix that the page was opened with.
new MutationObserver(showMix).observe(document.querySelector("main"), { attributeFilter: ["data-seen"] });
showMix();
