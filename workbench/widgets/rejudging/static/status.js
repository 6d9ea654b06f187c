// A campaign's status: HTML that Python has drawn, under a warning once the kernel is gone. It follows link.js.

function render({ model, el }) {
  const closing = new AbortController();
  const draw = () => {
    el.innerHTML = model.get("value");
    el.classList.toggle("wbc-disconnected", link.state === "lost");
  };
  const link = new Link(model, closing.signal, { changed: draw, received: () => {}, waiting: () => false });
  model.on("change:value", draw);
  draw();
  return () => closing.abort();
}

export default { render };
