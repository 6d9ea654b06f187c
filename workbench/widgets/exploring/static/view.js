// Shows the parts that Python drew, and tells Python what was chosen. It keeps no state of its own.
// It follows link.js.

const ALERTS = {
  lost: "The kernel has stopped, so this no longer changes. Run the cells again.",
  silent: "The kernel is busy or gone, so this does not show your last choice yet.",
};

// What had the keyboard, a name not yet sent, and how far each list was scrolled, outlive the new markup. Focus and
// scrolling lay the page out, so they are read before and set after all the parts are filled, and only where needed.
function fill(el, changed) {
  const lists = () => [...el.querySelectorAll("[data-list]")];
  const scrolled = new Map(lists().map((list) => [list.dataset.list, list.scrollTop]));
  const focused = el.contains(document.activeElement) ? document.activeElement : null;
  const typed = el.querySelector("form input")?.value;
  for (const { part, html } of changed) part.innerHTML = html;
  if (typed && el.querySelector("form input")) el.querySelector("form input").value = typed;
  // Else JupyterLab takes the keys pressed in a menu for its shortcuts. It looks only at what has the focus.
  for (const menu of el.querySelectorAll("select")) menu.dataset.lmSuppressShortcuts = "true";
  for (const list of lists()) {
    if (scrolled.get(list.dataset.list)) list.scrollTop = scrolled.get(list.dataset.list);
  }
  if (!focused || focused.isConnected) return;
  const same = (other) => identity(other) === identity(focused);
  [...el.querySelectorAll("button, input, select")].find(same)?.focus({ preventScroll: true });
}

// A row or a cell is known by its value, and a button such as Next, whose value changes, by its words.
function identity(control) {
  if (control.matches(".wb-button")) return control.textContent;
  return control.matches("button") ? `${control.name} ${control.value}` : control.name;
}

// The grading widget opens beside this one. Until it has the keys, a digit would be a shortcut of JupyterLab's.
function awaitGrading(box) {
  const observer = new MutationObserver(() => {
    const card = box.querySelector(".wbr-root");
    if (!card) return;
    observer.disconnect();
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "nearest" });
  });
  observer.observe(box, { childList: true, subtree: true });
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  return control.multiple ? [...control.selectedOptions].map((option) => option.value) : control.value;
}

function render({ model, el }) {
  el.classList.add("wb-view", "tex2jax_ignore", "mathjax_ignore");
  const alert = el.appendChild(document.createElement("div"));
  alert.className = "wb-part wb-gone wb-down";
  alert.role = "alert";
  const shown = new Map();
  const closing = new AbortController();
  let unanswered = false;
  const link = new Link(model, closing.signal, {
    received: () => (unanswered = false),
    waiting: () => unanswered,
    changed: () => {
      alert.textContent = ALERTS[link.state] ?? "";
      if (link.state !== "lost") return;
      for (const control of el.querySelectorAll("button, input, select")) control.disabled = true;
    },
  });
  const choose = (name, value) => {
    unanswered = true;
    link.send({ name, value });
  };
  let reveal = null;
  const draw = () => {
    const changed = [];
    for (const [name, html] of model.get("parts")) {
      if (!shown.has(name)) {
        const part = el.appendChild(document.createElement("div"));
        part.className = `wb-part wb-${name}`;
        shown.set(name, { part });
      }
      const entry = shown.get(name);
      if (entry.html !== html) changed.push(entry);
      entry.html = html;
    }
    fill(el, changed);
    shown.get(reveal)?.part.scrollIntoView({ block: "nearest" });
    reveal = null;
  };
  el.addEventListener("change", ({ target }) => {
    if (!target.form) choose(target.name, valueOf(target));
  });
  // JupyterLab takes Enter for itself, so the box would not report a change.
  el.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target.type === "text" && !target.form) choose(target.name, target.value);
  });
  el.addEventListener("submit", (event) => {
    event.preventDefault();
    reveal = "problem";
    awaitGrading(el.parentElement);
    choose(event.target.getAttribute("name"), event.target.querySelector("input").value);
  });
  el.addEventListener("click", ({ target }) => {
    const button = target.closest("button") ?? target.closest("tr.wb-row")?.querySelector("button");
    if (!button || button.form) return;
    reveal = button.dataset.reveal;
    choose(button.name, button.value);
  });
  model.on("change:parts", draw);
  draw();
  return () => {
    closing.abort();
    model.off("change:parts", draw);
  };
}

export default { render };
