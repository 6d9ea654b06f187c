// The live leaderboard. Every text goes in as a text node, so none is ever read as HTML.

const CURVE = { width: 340, height: 96, left: 34, right: 8, top: 8, bottom: 18 };

function make(tag, name, ...children) {
  const node = document.createElement(tag);
  if (name) node.className = `wbl-${name}`;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// The count falls steeply at first and slowly later, so the axis shows its square root.
function curve({ curve: points, labels, total }) {
  const { width, height, left, right, top, bottom } = CURVE;
  const lastLabel = Math.max(labels, 10);
  const x = (spent) => left + ((width - left - right) * spent) / lastLabel;
  const y = (open) => height - bottom - (height - top - bottom) * Math.sqrt(open / Math.max(total, 1));
  const ticks = [...new Set([0, Number(Math.round(total / 4).toPrecision(1)), total])];
  const [spent, open] = points.at(-1);
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Open pairs against labels spent" },
    ...ticks.flatMap((tick) => [
      shape("line", { x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      shape("text", { x: left - 5, y: y(tick) + 3, "text-anchor": "end" }, tick.toLocaleString("en")),
    ]),
    shape("text", { x: left, y: height - 4 }, "0"),
    shape("text", { x: width - right, y: height - 4, "text-anchor": "end" }, counted(lastLabel, "label")),
    shape("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    shape("circle", { cx: x(spent), cy: y(open), r: 3 }),
  );
}

// What it means that none of a system's comparisons is open, where the aim is less than the whole order.
function verdict({ system, rank }, { top, baseline, rows }) {
  if (top) return rank <= top ? `settled in top ${top}` : `not in the top ${top}`;
  if (!baseline) return null;
  if (system === baseline) return "the baseline";
  const gap = rank - rows.find((row) => row.system === baseline).rank;
  return `${gap < 0 ? "above" : gap > 0 ? "below" : "tied with"} the baseline`;
}

function systemRow(entry, standings) {
  const { system, value, rank, rank_low: low, rank_high: high, open, wanted } = entry;
  const share = (ranks) => `${(100 * ranks) / standings.rows.length}%`;
  const span = make("span", "span");
  Object.assign(span.style, { left: share(low - 1), width: share(high - low + 1) });
  const dot = make("span", "dot");
  dot.style.left = share(rank - 0.5);
  const range = low === high ? `${low}` : `${low}–${high}`;
  const name = Object.assign(make("span", "name", system), { dir: "auto" });
  const state = !wanted ? "aside" : open ? "open" : "settled";
  const said = state === "settled" && verdict(entry, standings);
  const middle = said ? make("span", "verdict", said) : make("span", "track", span, dot);
  const row = make("div", "row", name, make("span", "value", value.toFixed(3)), middle, make("span", "range", range));
  const states = { aside: "not among the comparisons to decide", open: `${counted(open, "comparison")} open`, settled: said || "settled" };
  row.title = `${system}: rank ${rank}, ${states[state]}`;
  row.dataset.state = state;
  return row;
}

function button(name, text, act) {
  const node = Object.assign(make("button", name, text), { type: "button" });
  node.addEventListener("click", () => act(node));
  return node;
}

// The downloads and the commands. The kernel makes each file when it is asked for, and names the view that asked.
function saving(model) {
  const view = Math.random().toString(36);
  const [said, lacking] = [make("div", "remark"), make("div", "remark")];
  said.setAttribute("role", "status");
  const offer = (file, text) =>
    button("button", text, () => {
      said.textContent = "Making the file…";
      model.send({ file, view });
    });
  const part = (title, command, ...offers) => {
    const copy = button("button", "Copy", () =>
      Promise.resolve()
        .then(() => navigator.clipboard.writeText(command))
        .then(() => "Copied the command.", () => "Select the command to copy it.")
        .then((text) => (said.textContent = text)),
    );
    // A line breaks between the words, and not after a flag's dashes.
    const words = command.split(" ").flatMap((word) => [" ", make("span", "word", word)]).slice(1);
    return make("div", "part", make("b", "", title), make("div", "offers", ...offers), make("div", "command", make("code", "", ...words), copy));
  };
  const [estimate, impute] = model.get("commands");
  const forPaper = [offer("imputed-table", "LaTeX table"), offer("imputed-figure", "Figure of scores"), offer("imputed-labels", "Imputed labels")];
  const node = make(
    "div",
    "saving",
    part("This leaderboard, on these topics", estimate, offer("table", "Table"), offer("figure", "Figure of ranks"), offer("labels", "My labels")),
    part("For a paper, with intervals and tests", impute, ...forPaper),
    lacking,
    said,
  );
  model.on("msg:custom", (reply, [content] = []) => {
    if (reply.view !== view) return;
    said.textContent = reply.problem ?? `Downloaded ${reply.name}.`;
    if (reply.problem) return;
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([content])), download: reply.name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
  function update({ labels, needed }) {
    for (const one of forPaper) one.disabled = labels < needed;
    lacking.textContent = labels < needed ? `Intervals and tests need ${counted(needed, "label")}: ${(needed - labels).toLocaleString("en")} to go.` : "";
  }
  return { node, update };
}

function render({ model, el }) {
  const [count, status, plot, rows] = ["count", "status", "curve", "rows"].map((name) => make("div", name));
  const [aim, measure, files] = [make("span", "aim"), make("span", "measure"), saving(model)];
  const toggle = button("button", "", () => {
    model.set("shows_systems", !model.get("shows_systems"));
    model.save_changes();
  });
  let isSaving = false;
  const save = button("button", "", () => {
    isSaving = !isSaving;
    draw();
  });
  const heading = make("div", "row", make("span", "titles", make("span", "", "System"), measure), make("span", "interval", "Rank, 95% interval"));
  heading.classList.add("wbl-heading");
  const root = make("section", "root", make("div", "head", aim, toggle, save), count, status, plot, heading, rows, files.node);
  root.classList.add("tex2jax_ignore", "mathjax_ignore");
  root.setAttribute("aria-label", "Live leaderboard");
  el.classList.add("wbl-host");
  el.append(root);

  // A click here must leave the keys with the card. In JupyterLab, 0 0 would restart the kernel.
  root.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("mousedown", (event) => event.target.closest("code") || event.preventDefault());
  root.addEventListener("click", (event) => {
    if (event.detail) el.closest(".wbl-pair")?.querySelector(".wbr-root")?.focus({ preventScroll: true });
  });

  function draw() {
    const standings = model.get("standings");
    const { open, total, labels, busy, problem } = standings;
    const shown = model.get("shows_systems");
    Object.assign(root.dataset, { labels, busy, decided: open === 0, failed: Boolean(problem) });
    aim.textContent = aim.title = `Deciding ${standings.aim}`;
    toggle.textContent = shown ? "Hide systems" : "Show systems";
    if (open) count.replaceChildren(make("b", "", open.toLocaleString("en")), ` of ${counted(total, "pair")} of systems still open`);
    else count.replaceChildren(make("b", "", "All decided."), " You can stop.");
    status.textContent = problem
      ? `The leaderboard is not up to date (${problem}). Your grades are still saved.`
      : `A model's estimate, from ${counted(labels, "human label")}${busy ? ". Updating…" : "."}`;
    plot.replaceChildren(curve(standings));
    measure.textContent = standings.measure;
    save.textContent = isSaving ? "Back" : "Save…";
    heading.hidden = !shown || isSaving;
    plot.hidden = rows.hidden = isSaving;
    files.node.hidden = !isSaving;
    files.update(standings);
    rows.replaceChildren(...(shown ? standings.rows.map((row) => systemRow(row, standings)) : []));
  }

  model.on("change:standings", draw);
  model.on("change:shows_systems", draw);
  draw();
}

export default { render };
