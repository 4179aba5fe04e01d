// Saves a chart as one SVG file that needs nothing else. On a page, a chart is several drawings with HTML labels
// between them, all styled from outside. The file has each of them where the page has it, with its own styles.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const MARGIN = 12;
  const PAINT = ["fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width", "stroke-dasharray", "stroke-linecap", "opacity", "vector-effect"];
  const TYPE = ["font-family", "font-size", "font-weight", "font-style"];
  const LEFT_OUT = "button, form, .unseen, .icon, .swipe";
  // XML has no way to write these.
  const UNWRITABLE = /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g;

  function make(name, attributes, text = "") {
    const element = document.createElementNS(SVG, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return element;
  }

  function styles(element, names) {
    const computed = getComputedStyle(element);
    return Object.fromEntries(names.map((name) => [name, computed.getPropertyValue(name).replace(/currentcolor/i, computed.color)]));
  }

  // Some editors know neither percentages nor ems, so every length becomes a number.
  function shape(source) {
    if (source.matches("title")) return make("title", {}, source.textContent);
    const attributes = styles(source, source.matches("text") ? [...PAINT, ...TYPE] : PAINT);
    for (const { name, value } of source.attributes) {
      if (/^(class|id|role|aria-)/.test(name)) continue;
      const length = source[name]?.baseVal;
      attributes[name] = length instanceof SVGLength ? length.value : length instanceof SVGLengthList ? length.getItem(0).value : value;
    }
    const copy = make(source.localName, attributes);
    copy.append(...[...source.childNodes].filter((node) => node.nodeType !== Node.COMMENT_NODE).map((node) => node.data ?? shape(node)));
    return copy;
  }

  function drawing(source) {
    const box = source.getBoundingClientRect();
    const group = make("g", { transform: `translate(${box.x} ${box.y})` });
    group.append(...[...source.children].map(shape));
    for (const inner of group.querySelectorAll("svg")) {
      inner.setAttribute("width", box.width);
      inner.setAttribute("height", box.height);
    }
    const labels = [...source.querySelectorAll("text")].map((label) => label.getBoundingClientRect());
    return { element: group, boxes: [box, ...labels] };
  }

  // One element for each line into which the page has broken the text.
  function lines(node) {
    const range = document.createRange(), found = [];
    for (const { 0: letter, index } of node.data.matchAll(/./gsu)) {
      range.setStart(node, index);
      range.setEnd(node, index + letter.length);
      const box = range.getClientRects()[0], last = found.at(-1);
      if (!box) continue;
      if (last && Math.abs(box.y - last.boxes[0].y) < box.height / 2) {
        last.text += letter;
        last.boxes[1] = box;
      } else if (letter.trim()) found.push({ text: letter, boxes: [box] });
    }
    const { color, ...type } = styles(node.parentElement, [...TYPE, "color"]);
    return found.map(({ text, boxes }) => {
      const place = { x: Math.min(...boxes.map((box) => box.x)), y: boxes[0].y + 0.8 * boxes[0].height };
      return { element: make("text", { ...place, ...type, fill: color }, text.trim().replace(/\s+/g, " ")), boxes };
    });
  }

  function pieces(node) {
    if (node.nodeType === Node.TEXT_NODE) return lines(node);
    if (!(node instanceof Element) || node.matches(LEFT_OUT) || !node.getClientRects().length) return [];
    return node.matches("svg") ? [drawing(node)] : [...node.childNodes].flatMap(pieces);
  }

  function picture(chart) {
    // Paper is white. The page is put back before the browser next draws it.
    document.documentElement.style.colorScheme = "light";
    try {
      const all = pieces(chart), boxes = all.flatMap((piece) => piece.boxes);
      const [x, y] = ["left", "top"].map((side) => Math.floor(Math.min(...boxes.map((box) => box[side]))) - MARGIN);
      const [right, bottom] = ["right", "bottom"].map((side) => Math.ceil(Math.max(...boxes.map((box) => box[side]))) + MARGIN);
      const size = { width: right - x, height: bottom - y };
      const svg = make("svg", { ...size, viewBox: `${x} ${y} ${size.width} ${size.height}` });
      svg.append(make("title", {}, document.title), make("rect", { x, y, ...size, fill: "#fff" }), ...all.map((piece) => piece.element));
      return new XMLSerializer().serializeToString(svg).replace(UNWRITABLE, "\ufffd");
    } finally {
      document.documentElement.style.colorScheme = "";
    }
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-chart]");
    if (!button) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([picture(button.closest("figure, .card"))], { type: "image/svg+xml" }));
    link.download = `${location.pathname.split("/")[2]}-${button.dataset.chart.replaceAll(" ", "-")}.svg`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
})();
