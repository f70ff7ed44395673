// Fills each chart's Bokeh figure with the rows of the state that its selectors choose.

function decode(text) {
  return new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
}

// A few round values between the ends of a log axis.
function logTicks(low, high) {
  if (!(low > 0 && high > low && Number.isFinite(high))) return [];
  const decades = Math.log10(high / low);
  const ticks = [];
  if (decades < 1) {
    const unit = 10 ** Math.floor(Math.log10((high - low) / 8));
    const step = [1, 2, 5, 10].find((size) => (high - low) / (size * unit) <= 8) * unit;
    for (let i = 0; i <= 8; i++) ticks.push((Math.ceil(low / step) + i) * step);
  } else {
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
      if (power % Math.ceil(decades / 9)) continue;
      for (const size of decades < 3 ? [1, 2, 5] : [1]) ticks.push(size * 10 ** power);
    }
  }
  return ticks.filter((tick) => low <= tick && tick <= high);
}

function tickLabel(tick) {
  if (tick < 0) return "−" + tickLabel(-tick);
  if (tick === 0 || (tick >= 1e-4 && tick < 1e4)) return String(Number(tick.toPrecision(7)));
  const [size, power] = tick.toExponential(6).split("e").map(Number);
  const raised = String(power).replace(/./g, (c) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(c)]);
  return (size === 1 ? "" : size + "×") + "10" + raised;
}

// A closed outline for each unbroken run of values, with NaN between them.
function bandOutline(x, y, half, logY) {
  const outline = { x: [], y: [] };
  const low = (i) => (logY ? Math.max(y[i] - half[i], y[i] / 10) : y[i] - half[i]);
  let run = [];
  for (let i = 0; i <= x.length; i++) {
    if (Number.isFinite(y[i] + half[i])) {
      run.push(i);
    } else if (run.length) {
      const back = [...run].reverse();
      outline.x.push(...run.map((j) => x[j]), ...back.map((j) => x[j]), NaN);
      outline.y.push(...run.map(low), ...back.map((j) => y[j] + half[j]), NaN);
      run = [];
    }
  }
  return outline;
}

function glyphData(chart, rows, role, column) {
  if (role === "tiles") {
    const ones = rows.x.map(() => 1);
    return { ...rows, zvalues: rows.ratio.map(Math.log2), width: ones, height: ones };
  }
  if (role === "crosses") {
    const crossed = (_, i) => rows.crossed[i];
    return { x: rows.x.filter(crossed), y: rows.y.filter(crossed) };
  }
  const y = rows[column].map((value) => (chart.logY && value <= 0 ? NaN : value));
  const half = rows[column + "_band"] ?? y.map(() => 0);
  if (role === "theory") {
    // A value with no neighbour becomes a short level line, since a line needs two points.
    const alone = (i) => !Number.isFinite(y[i - 1]) && !Number.isFinite(y[i + 1]);
    const x = rows.x.flatMap((at, i) => (alone(i) ? [at / 1.1, at * 1.1] : [at]));
    return { x, y: y.flatMap((at, i) => (alone(i) ? [at, at] : [at])), half: x.map(() => 0) };
  }
  return role === "band" ? bandOutline(rows.x, y, half, chart.logY) : { x: rows.x, y, half };
}

function show(chart, plot, state) {
  const rows = {};
  for (const [name, values] of Object.entries(chart.columns)) {
    rows[name] = Array.from(values.subarray(chart.ends[state - 1] ?? 0, chart.ends[state]));
  }
  for (const renderer of plot.renderers) {
    renderer.data_source.data = glyphData(chart, rows, ...renderer.tags);
  }
  for (const item of plot.right.find((panel) => panel.items)?.items ?? []) {
    item.visible = item.renderers.some((renderer) => renderer.data_source.data.y.some(Number.isFinite));
  }
  const mark = plot.center.find((layer) => layer.name === "mark");
  if (mark) mark.location = chart.marks[state] ?? null;
  plot.reset.emit();
}

// Each selector offers only what exists, given those to its left. Returns the chosen state.
function narrow(chart, selects, wanted) {
  let states = [...chart.choices.keys()];
  selects.forEach((select, depth) => {
    const options = [...new Set(states.map((state) => chart.choices[state][depth]))];
    select.replaceChildren(...options.map((text) => new Option(text)));
    select.value = options.includes(wanted[depth]) ? wanted[depth] : options.at(-1);
    states = states.filter((state) => chart.choices[state][depth] === select.value);
  });
  return states[0];
}

async function start(chart) {
  const section = document.getElementById("chart-" + chart.name);
  const selects = [...section.querySelectorAll("select")];
  const views = await Bokeh.embed.embed_item(chart.item, "plot-" + chart.name);
  const plot = views.roots[0].model;
  for (const name in chart.columns) chart.columns[name] = decode(chart.columns[name]);
  const choose = (wanted) => {
    const state = narrow(chart, selects, wanted);
    section.querySelector("output").textContent = chart.notes[state];
    show(chart, plot, state);
  };
  section.addEventListener("change", () => choose(selects.map((select) => select.value)));
  choose(chart.choices[chart.first]);
}

Promise.all(JSON.parse(document.getElementById("charts").textContent).map(start)).then(() => {
  document.body.dataset.ready = "true";
});
