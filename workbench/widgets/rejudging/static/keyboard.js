// What the keys do.

// The key's own character; or, where the layout gives none that we use (Arabic, kana, AZERTY digits), its place.
function keyName({ key, code }) {
  if (/^[\w.,-]$/.test(key) && !(code.startsWith("Digit") && /\D/.test(key))) return key.toLowerCase();
  const place = /^(?:Digit|Key)(\w)$/.exec(code);
  return place ? place[1].toLowerCase() : key;
}

// A key that may be the start of a longer grade, as 1 is of 10, waits for the rest or for Enter.
function typeGrade(view, event, key) {
  const { grades } = view.session.criterion;
  const numbers = grades.map(({ number }) => number);
  const typed = view.typed + key.replace(",", ".");
  const goesOn = numbers.some((number) => number !== typed && number.startsWith(typed));
  const give = (text) => {
    const known = grades.find(({ grade }) => grade === Number(text));
    view.typed = "";
    if (known) view.session.grade(known.grade);
  };
  if (key === "Enter" && view.typed) {
    give(view.typed);
  } else if (key === "Backspace" && view.typed) {
    view.typed = view.typed.slice(0, -1);
  } else if (!/^[\d.,-]$/.test(key)) {
    const cancels = key === "Escape" && view.typed !== "";
    if (key !== "Shift") view.typed = ""; // On AZERTY, a digit needs it.
    view.draw();
    return cancels;
  } else if (event.repeat) {
    return true;
  } else if (isTyped(view.session.criterion) || goesOn) {
    view.typed = typed;
  } else if (!view.typed) {
    return false;
  } else if (numbers.includes(typed)) {
    give(typed);
  }
  view.draw();
  return true;
}

// While a note is open every key is the note's, wherever a click has left the focus.
function typeNote(view, event) {
  if (event.isComposing || event.keyCode === 229) return false;
  const onControl = event.target.closest?.("button, summary") && [" ", "Enter"].includes(event.key);
  const copies = (event.ctrlKey || event.metaKey) && event.key !== "v";
  if (onControl || copies || ["Tab", "Shift"].includes(event.key)) return false;
  if (event.key === "Escape") view.closeNote();
  else if (event.key === "Enter" && !event.shiftKey) view.saveNote();
  else {
    view.editor.focus();
    return false;
  }
  return true;
}

// Returns whether the key was ours.
function handleKey(view, event) {
  const { session } = view;
  if (!view.editor.hidden) return typeNote(view, event);
  const key = keyName(event);
  const onControl = event.target.closest?.("button, summary");
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return false;
  if (key === "z" && event.shiftKey) return true; // Elsewhere this redoes, so it must not undo.
  if (onControl && [" ", "Enter"].includes(key) && !view.typed) return false;
  if (typeGrade(view, event, key)) return true;

  const hasRows = session.placesOf(session.place).length > 1;
  const moves = {
    ArrowLeft: () => session.back(),
    Backspace: () => session.back(),
    ArrowRight: () => session.skip(),
    s: () => session.skip(),
    ArrowDown: () => (hasRows ? session.moveTo(session.place + 1) : view.scroll(2)),
    ArrowUp: () => (hasRows ? session.moveTo(session.place - 1) : view.scroll(-2)),
    " ": () => view.scroll(event.shiftKey ? -8 : 8),
  };
  const grade = session.criterion.grades.find(({ keys }) => keys.includes(key))?.grade;
  // These act once however long the key is held, so that a resting finger grades nothing.
  const acts = {
    u: () => session.undo(),
    z: () => session.undo(),
    n: () => view.openNote(),
    k: () => session.setup.independent || session.toggleKappa(),
    g: () => view.guidelines.toggleAttribute("open"),
    ...(grade === undefined ? {} : { [key]: () => session.grade(grade) }),
  };
  if (key in moves) moves[key]();
  else if (key in acts && !event.repeat) acts[key]();
  return key in moves || key in acts;
}
