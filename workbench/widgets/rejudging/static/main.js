// The entry point that anywidget calls for each view of the widget.

function render({ model, el }) {
  const closing = new AbortController();
  const { signal } = closing;
  const session = new Session(model, signal, () => view.draw());
  const view = new View(session);
  const { alone } = session.setup;
  view.root.classList.toggle("wbr-alone", Boolean(alone));
  el.append(view.root);

  // On a page of its own the widget takes every key, so it needs no click first.
  const onKey = (event) => {
    if (!handleKey(view, event)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  (alone ? window : view.root).addEventListener("keydown", onKey, { signal });
  const onLeaving = (event) => {
    const isUnsaved = !view.keepNote() || view.hasDrafts || session.pending.length > 0 || session.refused.length > 0;
    if (isUnsaved && session.link.state !== "lost") event.preventDefault();
  };
  // The served page stops beforeunload, which would end its kernel, and sends an event of its own.
  window.addEventListener(alone ? "wbr-leaving" : "beforeunload", onLeaving, { signal, capture: true });

  view.draw();
  session.start();
  return () => closing.abort();
}

export default { render };
