// A slider for each run marks one iteration in its table and in the figures. It computes nothing.
{
  const title = document.currentScript.dataset.label;
  const figures = [...document.querySelectorAll("figure[data-marks]")];
  const runs = Map.groupBy(document.querySelectorAll("table[data-run]"), (table) => table.dataset.run);
  for (const [run, tables] of runs) {
    const rows = tables.flatMap((table) => [...table.querySelectorAll("tbody tr:not(.notice)")]);
    const iterations = [...new Set(rows.map((row) => row.cells[0].textContent))];
    if (iterations.length < 2) continue;

    const cursors = figures.flatMap((figure) => {
      const places = JSON.parse(figure.dataset.marks)[run];
      if (!places) return [];
      const svg = figure.querySelector("svg");
      const ring = svg.appendChild(document.createElementNS(svg.namespaceURI, "circle"));
      ring.setAttribute("class", "cursor");
      return [{ ring, places }];
    });

    const slider = Object.assign(document.createElement("div"), { className: "slider" });
    const label = Object.assign(document.createElement("label"), { htmlFor: `run-${run}`, textContent: title });
    const input = Object.assign(document.createElement("input"), { type: "range", id: `run-${run}`, min: 0, max: iterations.length - 1 });
    const output = document.createElement("output");
    input.value = 0;
    slider.append(label, input, output);
    // The slider stays in view for as long as the table or the figures after it are.
    const first = tables[0].parentElement;
    const group = document.createElement("div");
    first.before(group);
    while (group.nextSibling) group.append(group.nextSibling);
    group.prepend(slider);

    const show = () => {
      const k = iterations[input.value];
      output.value = k;
      input.setAttribute("aria-valuetext", k);
      for (const row of rows) row.classList.toggle("current", row.cells[0].textContent === k);
      for (const { ring, places } of cursors) {
        const [cx, cy] = places[k] ?? [0, 0];
        for (const [name, value] of Object.entries({ cx, cy, r: places[k] ? 7 : 0 })) ring.setAttribute(name, value);
      }
    };
    input.addEventListener("input", show);
    show();
  }
}
