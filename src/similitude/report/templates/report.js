"use strict";
const GAP = 99999;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function summed(steps) {
  let sum = 0;
  return Int32Array.from(steps, (step) => (sum += step));
}

// One edge makes a line and two make a band, in the form that svg.py writes.
function outline(x, edges) {
  const pieces = [[]];
  x.forEach((left, i) => (left === GAP || edges.some((y) => y[i] === GAP) ? pieces.push([]) : pieces.at(-1).push(i)));
  const pairs = (piece, y) => piece.map((i) => `${x[i]},${y[i]}`).join(" ");
  const back = (piece) => (edges.length > 1 ? ` ${pairs([...piece].reverse(), edges[1])}Z` : "");
  return pieces.filter((piece) => piece.length).map((piece) => `M${pairs(piece, edges[0])}${back(piece)}`).join("");
}

async function connect(slices) {
  const { sliders, readings } = await unpack(slices.dataset.packed);
  const panels = all(".movable", slices);
  const inputs = all("input", slices);
  for (const slider of sliders) {
    slider.x = summed(slider.x);
    slider.marks = slider.marks.map((edges) => edges.map(summed));
  }
  const stop = (k) => inputs[k].valueAsNumber;
  // Combinations of stops are stored with the last slider turning fastest.
  const position = (without) => sliders.reduce((sum, s, k) => (k === without ? sum : sum * s.texts.length + stop(k)), 0);

  function draw({ x, marks, texts, cursors }, k) {
    const first = position(k) * x.length;
    all(".curves path", panels[k]).forEach((path, m) => {
      path.setAttribute("d", outline(x, marks[m].map((y) => y.subarray(first, first + x.length))));
    });
    const [everyRun, nearRuns] = all(".points path", panels[k]);
    const isNear = (_, run) => sliders.every((other, j) => j === k || other.near[stop(j)][run]);
    nearRuns.setAttribute("d", (everyRun.getAttribute("d").match(/M[^M]+/g) ?? []).filter(isNear).join(""));
    for (const end of ["x1", "x2"]) panels[k].querySelector(".cursor").setAttribute(end, `${cursors[stop(k)]}%`);
    panels[k].querySelector("output").textContent = texts[stop(k)];
    inputs[k].setAttribute("aria-valuetext", texts[stop(k)]);
  }

  function update() {
    sliders.forEach(draw);
    slices.querySelector(".reading output").textContent = readings[position(-1)];
  }
  slices.addEventListener("input", update);
  for (const input of inputs) input.disabled = false;
  update();
}

const chooser = document.querySelector("#chooser select");
function show(id) {
  chooser.value = id;
  for (const section of all("section.output")) section.classList.toggle("aside", section.id !== id);
}
if (chooser) {
  document.querySelector("#chooser").hidden = false;
  const follow = (hash) => all("section.output").some((section) => `#${section.id}` === hash) && show(hash.slice(1));
  show(chooser.value);
  follow(location.hash);
  chooser.addEventListener("change", () => show(chooser.value));
  addEventListener("hashchange", () => follow(location.hash));
  for (const link of all("a[href^='#output-']")) link.addEventListener("click", () => follow(link.hash));
}

addEventListener("beforeprint", () => {
  const folded = all("details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

all("[data-packed]").forEach(connect);
