// Drawing a session. Every text goes in as a text node, so none is ever read as HTML.

function make(tag, name, ...children) {
  const node = document.createElement(tag);
  if (name) node.className = `wbr-${name}`;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// The user's text, which may run right to left.
function written(tag, name, ...children) {
  return Object.assign(make(tag, name, ...children), { dir: "auto" });
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function gradeWords({ number, name }) {
  return [number, name].filter(Boolean).join(" ");
}

// Where a scale has too many grades for keys, the number is typed.
function isTyped({ grades }) {
  return grades.every((grade) => !grade.keys.length && grade.number);
}

// How a column is shown: as the question, as an answer or as another text; alone or beside its rival.
function describeField(name) {
  const words = name.replaceAll("_", " ").replace(/\b[ab]\b/g, (side) => side.toUpperCase());
  return {
    title: words.charAt(0).toUpperCase() + words.slice(1),
    asks: /^(query|question|input|user.?input|prompt)(_\d+)?$/i.test(name),
    answers: /answer|output|response|prediction/i.test(name),
    half: /_[ab](_\d+)?$/.test(name),
  };
}

// The texts of a card: those that all its rows share, and for each row those of its own part.
// A row is sent `true` for a text that is the same as the first row's.
function cardTexts(rows) {
  const [first, ...rest] = rows;
  const isShared = first.texts.map((_, i) => first.part === null || rest.every((row) => row.texts[i] === true));
  const ownText = (row, i) => {
    const isFirsts = row === first || row.texts[i] === true;
    return isFirsts && isShared[i] ? null : (isFirsts ? first : row).texts[i];
  };
  const whole = rows.some((row) => row.part !== null) ? "The whole answer" : null;
  return {
    shared: first.texts.map((text, i) => (isShared[i] ? text : null)),
    parts: rows.map((row) => row.texts.flatMap((_, i) => ownText(row, i) ?? []).join("\n") || (row.part ?? whole)),
  };
}

class View {
  typed = ""; // A grade being typed, where one key is not enough.
  #typedPlace = null;
  #drawn = new WeakMap();
  #notePlace = null;
  #noteSent = ""; // What the open note said when it was last saved.
  #drafts = new Map();
  #lastGraded = null;
  #query = { text: null, place: null };

  constructor(session) {
    this.session = session;
    const { setup } = session;
    this.fields = setup.fields.map(describeField);
    this.isDialogue = setup.fields.some((name) => /^question_\d+$/.test(name));
    const mode = setup.adjudicate ? "Adjudicating" : setup.blind ? "Blind" : "Not blind";
    this.progress = make("span", "progress");
    this.bar = make("div", "bar");
    this.alert = make("div", "alert");
    this.alert.setAttribute("role", "alert");
    this.notes = make("div", "notes");
    this.card = make("div", "card");
    this.status = make("span", "status");
    this.status.setAttribute("role", "status");
    this.status.title = setup.file;
    this.rows = make("div", "rows");
    this.entry = make("div", "entry");
    this.note = written("div", "note");
    this.editor = written("textarea", "editor");
    this.editor.placeholder = "A note on this item. Enter saves it, Esc cancels.";
    this.editor.setAttribute("aria-label", "Note");
    this.editor.hidden = true;
    this.editor.addEventListener("blur", () => this.keepNote());
    this.actions = {
      back: this.#action("←", "Back", () => session.back(), { repeats: true }),
      skip: this.#action("→", "Skip", () => session.skip(), { repeats: true }),
      undo: this.#action("U", "Undo", () => session.undo()),
      note: this.#action("N", "Note", () => (this.editor.hidden ? this.openNote() : this.saveNote())),
      kappa: this.#action("K", "Kappa", () => session.toggleKappa()),
    };
    this.judges = make("section", "judges");
    this.kappa = make("section", "kappa");
    this.actions.kappa.hidden = this.judges.hidden = Boolean(setup.independent);
    this.guidelines = make("details", "guidelines", make("summary", "", "Guidelines"));
    this.guidelines.append(written("div", "prose", setup.guidelines));
    const described = Object.entries(setup.criteria).filter(([, { guidelines }]) => guidelines);
    for (const [name, { guidelines }] of described) {
      this.guidelines.append(written("div", "prose", make("b", "", `${name}: `), guidelines));
    }
    Object.assign(this.guidelines, { open: true, hidden: !setup.guidelines && !described.length });

    const who = make("span", "who", written("b", "", setup.annotator), ` · ${setup.title}`);
    const hint = make("span", "hint", "Click here to use the keys");
    this.root = make(
      "div",
      "root",
      make("div", "head", who, make("span", "mode", mode), hint, this.progress),
      make("div", "track", this.bar),
      this.alert,
      this.notes,
      make(
        "div",
        "columns",
        make(
          "div",
          "main",
          this.card,
          this.rows,
          this.entry,
          make("div", "actions", ...Object.values(this.actions), this.status),
          this.note,
          this.editor,
        ),
        make("div", "side", this.judges, this.kappa, this.guidelines),
      ),
    );
    this.root.classList.add("tex2jax_ignore", "mathjax_ignore");
    this.root.classList.toggle("wbr-dialogue", this.isDialogue);
    this.root.classList.toggle("wbr-rubric", Boolean(setup.starts) || !("" in setup.criteria));
    this.root.tabIndex = 0;
    this.root.setAttribute("role", "group");
    this.root.setAttribute("aria-label", `Rejudging ${setup.title}`);
    // Else JupyterLab takes the keys, and 0 0 restarts the kernel.
    this.root.dataset.lmSuppressShortcuts = "true";
  }

  // Buttons are never disabled or replaced: that would drop the focus, and hand the keys back to JupyterLab.
  // The second click of a double click would land on the next item, unread.
  #button(name, children, act, { repeats = false } = {}) {
    const button = make("button", name, ...children);
    button.type = "button";
    button.addEventListener("click", (event) => {
      if (event.detail) this.focus();
      if (repeats || event.detail < 2) act();
    });
    return button;
  }

  #action(key, name, act, options) {
    return this.#button("action", [make("kbd", "", key), make("span", "", name)], act, options);
  }

  #gradeButton(row, { grade, number, name, keys }) {
    const key = keys[0]?.toUpperCase();
    const face = key === number ? [make("kbd", "", key)] : [key && make("kbd", "", key), number && make("b", "", number)];
    const button = this.#button("grade", [...face, name && written("span", "", name)], () => {
      if (!this.editor.hidden && !this.saveNote()) return;
      this.#moveToRow(row);
      this.session.grade(grade);
    });
    button.dataset.grade = grade;
    button.title = `Key: ${keys.join(" or ")}`;
    return button;
  }

  #moveToRow(row) {
    this.session.moveTo(this.session.placesOf(this.session.place)[row]);
  }

  get hasDrafts() {
    return this.#drafts.size > 0;
  }

  focus() {
    this.root.focus({ preventScroll: true });
  }

  // It opens even while the item or the kernel is awaited, or the letters that follow would act as commands.
  openNote() {
    const { session } = this;
    if (session.atEnd) session.back();
    const waiting = session.pending.findLast((write) => write.action === "note" && write.place === session.place);
    this.#notePlace = session.opened ? session.place : null;
    this.#noteSent = waiting?.note ?? session.card?.note ?? "";
    this.editor.value = this.#drafts.get(session.place) ?? this.#noteSent;
    this.editor.hidden = false;
    this.draw();
    this.editor.focus();
  }

  // Save what an open note says, and leave it open. Returns whether nothing of it is left unsent.
  keepNote() {
    if (this.editor.hidden || this.editor.value === this.#noteSent) return true;
    if (this.#notePlace >= this.session.total || !this.session.note(this.#notePlace, this.editor.value)) return false;
    this.#noteSent = this.editor.value;
    return true;
  }

  saveNote() {
    const sent = this.keepNote();
    if (sent) this.closeNote();
    return sent;
  }

  closeNote() {
    this.#drafts.delete(this.#notePlace);
    this.#noteSent = this.editor.value; // So that losing the focus saves nothing.
    this.focus();
    this.editor.hidden = true;
    this.draw();
  }

  scroll(lines) {
    (this.card.querySelector(".wbr-lists") ?? this.card.querySelector(".wbr-texts"))?.scrollBy(0, lines * 26);
  }

  // Redraw a part only when what it shows has changed, which keeps its scroll position and any selection.
  #update(node, shown, children) {
    const signature = JSON.stringify(shown);
    if (this.#drawn.get(node) === signature) return;
    this.#drawn.set(node, signature);
    node.replaceChildren(...children().filter(Boolean));
  }

  draw() {
    const { session } = this;
    const { card, total, done, itemCount } = session;
    this.root.dataset.link = session.link.state;
    const outOf = session.setup.grows ? "" : ` of ${itemCount.toLocaleString("en")}`;
    this.progress.textContent = `${session.itemsDone.toLocaleString("en")}${outOf} saved`;
    this.bar.hidden = Boolean(session.setup.grows);
    this.bar.style.width = `${(100 * done.size) / total}%`;
    this.#drawCard();
    this.#drawRows();
    this.#drawMessages();
    this.#drawJudges();
    this.#drawKappa();

    const able = (button, yes) => button.setAttribute("aria-disabled", !(yes && session.ready));
    for (const button of this.rows.querySelectorAll(".wbr-grade")) able(button, card);
    able(this.actions.back, true);
    able(this.actions.skip, !session.atEnd || done.size < total);
    able(this.actions.undo, session.canUndo);
    able(this.actions.note, card);
    this.actions.skip.lastChild.textContent = session.placesOf(session.place).every((place) => done.has(place)) ? "Next" : "Skip";
    this.actions.kappa.setAttribute("aria-pressed", session.showsKappa);
    this.#drawEntry();

    // A note that was not saved waits in the editor of its item.
    for (const write of session.refused) {
      if (write.action === "note" && !write.kept) {
        this.#drafts.set(write.place, write.note);
        this.#noteSent = null;
      }
      write.kept = true;
    }
    this.#notePlace ??= session.opened ? session.place : null;
    if (!this.editor.hidden && session.opened && this.#notePlace !== session.place) {
      if (this.keepNote()) this.#drafts.delete(this.#notePlace);
      else this.#drafts.set(this.#notePlace, this.editor.value);
      this.#noteSent = this.editor.value;
      this.focus();
      this.editor.hidden = true;
    }
    const draft = this.#drafts.get(session.place);
    const note = draft ? `Note, not saved (N opens it): ${draft}` : card?.note && `Note: ${card.note}`;
    this.note.textContent = (this.editor.hidden && note) || "";
  }

  // A row for each criterion, under each part of the answer. They stay while the next card is awaited.
  #drawRows() {
    const { card, cards, setup, place } = this.session;
    const places = this.session.placesOf(place);
    if (card || !this.rows.firstChild) {
      const rows = card ? places.map((one) => cards.get(one)) : Object.keys(setup.criteria).map((criterion) => ({ criterion }));
      const parts = card && setup.starts ? cardTexts(rows).parts : [];
      const hadFocus = this.rows.contains(document.activeElement);
      this.#update(this.rows, [rows.map((row) => row.criterion), parts], () =>
        rows.flatMap((row, i) => [
          parts[i] && row.part !== rows[i - 1]?.part && written("div", "part", parts[i]),
          this.#row(i, row.criterion),
        ]),
      );
      if (hadFocus && !this.rows.contains(document.activeElement)) this.focus();
    }
    for (const [i, row] of this.rows.querySelectorAll(".wbr-row").entries()) {
      const [isCurrent, grade] = [Boolean(card) && places[i] === place, card && this.session.gradeAt(places[i])];
      if (setup.starts && isCurrent && row.dataset.current !== "true") this.#reveal(row);
      row.dataset.current = isCurrent;
      row.querySelector(".wbr-typed")?.replaceChildren(grade ?? "–");
      row.querySelector(".wbr-name")?.classList.toggle("wbr-noted", Boolean(card && cards.get(places[i]).note));
      for (const button of row.querySelectorAll(".wbr-grade")) {
        button.setAttribute("aria-pressed", grade === Number(button.dataset.grade));
      }
    }
  }

  #row(number, name) {
    const criterion = this.session.setup.criteria[name];
    const { grades, guidelines } = criterion;
    const buttons = isTyped(criterion) ? [(name || this.session.setup.starts) && make("b", "typed")] : grades.map((grade) => this.#gradeButton(number, grade));
    const title = name && make("div", "criterion", written("b", "name", name), guidelines && written("span", "gist", guidelines));
    const row = make("div", "row", title, make("div", "grades", ...buttons));
    row.classList.toggle("wbr-many", grades.length > 6 && !grades[0].name);
    row.setAttribute("role", "group");
    row.setAttribute("aria-label", name || "Grade");
    if (title) title.addEventListener("click", () => this.#moveToRow(number));
    return row;
  }

  // Scroll the rows, and not the page, until this one is in view with the part that it is about.
  #reveal(row) {
    let top = row;
    while (top.previousElementSibling && !top.matches(".wbr-part")) top = top.previousElementSibling;
    const least = row.offsetTop + row.offsetHeight - this.rows.clientHeight;
    const most = (top.matches(".wbr-part") ? top : row).offsetTop;
    this.rows.scrollTop = Math.max(least, Math.min(most, this.rows.scrollTop));
  }

  #drawEntry() {
    const { card, place, criterion } = this.session;
    if (place !== this.#typedPlace) this.typed = "";
    this.#typedPlace = place;
    this.entry.hidden = !isTyped(criterion) && !this.typed;
    if (this.entry.hidden) return;
    const numbers = criterion.grades.map(({ number }) => number).filter((number) => number.startsWith(this.typed));
    const ways = numbers.map((number) => `${number.slice(this.typed.length) || "Enter"} for ${number}`);
    const help = isTyped(criterion)
      ? `Type a grade on the scale ${criterion.scale}, then press Enter.`
      : `Now press ${ways.join(", or ")}. Esc cancels.`;
    this.entry.replaceChildren(make("b", "", this.typed || (card?.grade ?? "…")), help);
  }

  #drawCard() {
    const { card, cards, atEnd, total, pending, setup, place } = this.session;
    if (card) this.card.dataset.place = place;
    else delete this.card.dataset.place;
    if (atEnd) {
      const left = this.session.itemCount - this.session.itemsDone;
      const [title, text] = pending.length
        ? ["End of the queue", "Saving…"]
        : left
          ? ["End of the queue", `${counted(left, "item")} skipped. Press → to go back to what is left.`]
          : ["All done", `${counted(total, "grade")} saved in ${setup.file}`];
      this.#update(this.card, text, () => [make("div", "end", make("b", "", title), make("span", "", text))]);
    } else if (!card) {
      this.#update(this.card, null, () => [make("div", "end", make("span", "", "Waiting for the kernel…"))]);
    } else {
      const before = this.card.firstChild;
      const places = this.session.placesOf(place);
      this.#update(this.card, places[0], () => this.#cardParts(places.map((one) => cards.get(one))));
      if (this.isDialogue && this.card.firstChild !== before) this.#showLastTurn();
      this.card.querySelector(".wbr-ids").textContent = card.ids.join(" · ");
    }
  }

  // The last turn is the one to grade. The earlier ones stay above it.
  #showLastTurn() {
    const texts = this.card.querySelector(".wbr-texts");
    const last = [...texts.querySelectorAll(".wbr-question")].at(-1)?.parentElement;
    if (last) texts.scrollTop = last.getBoundingClientRect().top - texts.getBoundingClientRect().top;
  }

  #itemName(place) {
    return `item ${(this.session.itemOf(place) + 1).toLocaleString("en")}`;
  }

  #cardParts(rows) {
    const [{ place, topic }, { shared }] = [rows[0], cardTexts(rows)];
    const every = this.fields.map((field, i) => ({ ...field, text: shared[i] })).filter(({ text }) => text !== null);
    const lists = every.filter(({ text }) => Array.isArray(text));
    const asked = every.filter((field) => field.asks && !lists.includes(field));
    const terms = queryTerms(this.isDialogue ? "" : asked.map((field) => field.text).join(" "));
    // One question stays in view above the text. A dialogue scrolls as a whole.
    const query = asked.length === 1 ? asked[0] : null;
    const fields = every.filter((field) => field !== query && !lists.includes(field));
    const isNew = query && this.#query.text !== null && this.#query.text !== query.text;
    this.#query.text = query?.text ?? null;
    const hasCaptions = this.fields.length > 2 || !query;
    const texts = fields.map(({ title, text, asks, answers, half }) => {
      // Marks would favour an answer that merely echoes the question.
      const body = written("div", asks ? "question" : "text", ...(asks || answers ? [text] : marked(text, terms)));
      return make("div", half ? "half" : "whole", hasCaptions && make("div", "caption", title), body);
    });
    // An answer that is missing is shown as an empty one, as it is to an LLM.
    if (!texts.length && rows[0].part === null) texts.push(make("div", "whole", make("div", "text")));
    const listed = lists.flatMap(({ title, text }) => [
      make("div", "caption", `${title} (${text.length})`),
      ...text.map((one, i) => make("div", "listed", make("b", "", `[${i + 1}]`), written("div", "text", ...marked(one, terms)))),
    ]);
    const position = this.#itemName(place).replace("item", "Item");
    return [
      make("div", "caption", position, make("span", "ids"), isNew && make("span", "new", `New ${query.title.toLowerCase().replace(/ \d+$/, "")}`)),
      query && written("div", "query", query.text),
      topic.length > 0 && make("div", "topic", ...topic.map(([title, text]) => written("div", "prose", make("b", "", `${title}: `), text))),
      make("div", "body", make("div", "texts", ...texts), listed.length > 0 && make("div", "lists", ...listed)),
    ];
  }

  // A grade in the words of its row's scale.
  #gradeOf(place, grade) {
    const { cards, setup } = this.session;
    return setup.criteria[cards.get(place).criterion].grades.find((known) => known.grade === grade);
  }

  #drawMessages() {
    const { link, pending, problem, refused, lastSaved, setup, notes, clashes } = this.session;
    const waiting = pending.length > 1 ? `${pending.length} changes` : "change";
    const unsure = pending.length ? ` The last ${waiting} may not have been saved.` : "";
    const restarted = setup.alone ? " If the rejudge command was stopped, run it again and open the new address that it prints." : "";
    let alert = [];
    if (link.state === "lost") {
      const cure = setup.alone ? "Reload the page" : "Run the cells again";
      alert = ["Disconnected.", `The kernel has stopped.${unsure} What is counted as saved is on the disk. ${cure} to go on.${restarted}`];
    } else if (link.state === "silent") {
      const cause = setup.alone ? "The server is not answering." : "The kernel is busy or gone.";
      alert = ["Disconnected.", `${cause}${unsure} No grades are taken until it answers.${restarted}`];
    } else if (problem) {
      const again = refused.length > 1 ? `the last ${refused.length} changes again, from this item` : "this again";
      const cure = refused.length ? `Put that right, then enter ${again}.` : "Put that right before you grade.";
      alert = [refused.length ? "Not saved." : "Cannot save.", `${setup.file}: ${problem.replace(/\.$/, "")}. ${cure}`];
    }
    this.#update(this.alert, alert, () => (alert.length ? [make("b", "", alert[0]), ` ${alert[1]}`] : []));
    const words = (place, grade) => gradeWords(this.#gradeOf(place, grade) ?? { number: `${grade}` });
    const told = [
      ...notes,
      ...clashes.map(
        ({ place, earlier, grade }) =>
          `${this.#itemName(place).replace("item", "Item")} was already graded ${words(place, earlier)} in another tab or window. ` +
          (earlier === grade ? "You gave the same here." : `Your ${words(place, grade)} has replaced that. Undo brings it back.`),
      ),
    ];
    this.#update(this.notes, told, () => told.map((note) => make("div", "", note)));

    const criterion = this.session.cards.get(lastSaved?.place)?.criterion;
    const item = lastSaved && [this.#itemName(lastSaved.place), criterion].filter(Boolean).join(", ");
    const saved = { grade: `✓ Saved ${item}`, note: `✓ Saved the note on ${item}`, undo: `✓ Undid ${item}` };
    this.status.textContent = alert.length ? "" : pending.length ? "Saving…" : (saved[lastSaved?.action] ?? "");
  }

  // The other judges on this item if they may be seen; else on the item just graded.
  #drawJudges() {
    const { card, cards, lastSaved, setup } = this.session;
    // While a card is half graded, the one before it stays on show.
    if (cards.get(lastSaved?.place)?.others) this.#lastGraded = lastSaved.place;
    const about = card?.others ? card : cards.get(this.#lastGraded);
    if (!about?.others) {
      const text = setup.blind ? "Hidden until you have graded." : "";
      this.#update(this.judges, null, () => [make("div", "caption", "Other judges"), make("div", "quiet", text)]);
      return;
    }
    const current = about === card;
    const rows = this.session.placesOf(about.place).map((place) => cards.get(place));
    // Reasoning on a pair names its systems, and the pair now on show may have one of the same answers.
    const readable = current || !this.fields.some((field) => field.half);
    this.#update(this.judges, [rows[0].place, rows.map((row) => row.grade), current], () => {
      const { shared, parts } = cardTexts(rows);
      const gist = shared.find((text, i) => typeof text === "string" && !this.fields[i].asks);
      const verdicts = rows.flatMap((row, i) => {
        const title = [parts[i], row.criterion].filter(Boolean).join(" · ");
        return [title && written("div", "about", title), ...this.#verdicts(row, readable)];
      });
      return [
        make("div", "caption", current ? "Grades of this item" : `Just graded: ${this.#itemName(about.place)}`),
        !current && gist && written("div", "gist", gist.slice(0, 200)),
        make("div", "verdicts", ...verdicts),
        !rows.some((row) => row.others?.length) && make("div", "quiet", "No other judge has graded it."),
      ];
    });
  }

  #verdicts({ place, grade, others, criterion }, readable) {
    const [own, { scale }] = [this.#gradeOf(place, grade), this.session.setup.criteria[criterion]];
    const line = (verdict, kind) => {
      const elsewhere = verdict.scale && verdict.scale !== scale ? ` (${verdict.scale})` : "";
      const pill = written("span", "pill", gradeWords(verdict) + elsewhere);
      pill.title = pill.textContent;
      pill.dataset.kind = kind;
      const said = readable && verdict.said && written("div", "said", verdict.said);
      return make("div", "verdict", written("span", "name", verdict.judge), pill, said);
    };
    const kind = (verdict) => (!own || (verdict.scale ?? scale) !== scale ? "plain" : verdict.grade === grade ? "same" : "differs");
    return [own && line({ ...own, judge: "You" }, "own"), ...(others ?? []).map((verdict) => line(verdict, kind(verdict)))];
  }

  #drawKappa() {
    const { showsKappa, kappa } = this.session;
    this.kappa.hidden = !showsKappa;
    // A reason that all rows share is given once. Its first sentence is the cause, and the rest is advice for Python.
    const reasons = new Set((kappa ?? []).filter((row) => row.kappa === null && row.note).map((row) => row.note.split(". ")[0]));
    this.#update(this.kappa, kappa, () => [
      make("div", "caption", "Your kappa so far"),
      ...[...reasons].map((reason) => written("div", "quiet", `No kappa: ${reason}.`)),
      ...(kappa ?? []).map((row) =>
        make(
          "div",
          "verdict",
          written("span", "name", [row.judge, row.criterion].filter(Boolean).join(" · ")),
          make("span", "figure", make("b", "", row.kappa?.toFixed(2) ?? "none"), ` on ${counted(row.n, "item")}`),
        ),
      ),
      !kappa?.length && make("div", "quiet", kappa ? "No item shared with another judge yet." : "…"),
    ]);
  }
}
