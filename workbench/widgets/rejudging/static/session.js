// Where the annotator is in the queue, and which of their writes the kernel has confirmed. No DOM.
// A place is one grade to give. With criteria or parts, an item's card has a row for each of several places.

const CARDS_AHEAD = 256;
const CARDS_PER_FETCH = 32;
const GROW_BELOW = 6;
const KAPPA_PAUSE_MS = 400;

class Session {
  opened = false;
  cards = new Map();
  done = new Set(); // Places whose grade is on the disk.
  pending = []; // Writes sent and not yet confirmed, oldest first.
  lastSaved = null;
  problem = null; // Why writing fails. While there is one, nothing moves until a write is confirmed.
  refused = []; // The writes that it cost.
  clashes = []; // The latest grades that replaced one from another tab.
  kappa = null;

  #cursor = 0; // `total` stands for the end of the queue.
  #trail = [];
  #undoable = [];
  #asked = new Set();
  #stream = randomId();
  #number = 0;
  #shownAt = 0;
  #seen; // The grade that the item had when it came up; undefined if a write of ours was still to settle that.
  #kappaTimer = null;

  constructor(model, signal, changed) {
    this.setup = model.get("_setup");
    this.total = this.setup.total;
    this.notes = new Set(this.setup.notes);
    this.showsKappa = this.setup.kappa;
    this.changed = changed;
    this.link = new Link(model, signal, {
      changed,
      received: (message) => this.#receive(message),
      waiting: () => !this.opened || this.pending.length > 0 || this.#asked.size > 0,
    });
  }

  start() {
    this.link.send({ type: "open" });
  }

  // Without a kernel, the item to show is the first whose write may be missing.
  get place() {
    return this.link.state !== "live" && this.pending.length ? this.pending[0].place : this.#cursor;
  }

  // The current row, once its whole card has come.
  get card() {
    return this.placesOf(this.place).every((place) => this.cards.has(place)) ? this.cards.get(this.place) : undefined;
  }

  get criterion() {
    return this.setup.criteria[this.card?.criterion] ?? Object.values(this.setup.criteria)[0];
  }

  get itemCount() {
    return this.setup.starts?.length ?? this.total;
  }

  get itemsDone() {
    const { starts } = this.setup;
    if (!starts) return this.done.size;
    const isDone = (place) => this.done.has(place);
    return [...this.done].filter((place) => starts[this.itemOf(place)] === place && this.placesOf(place).every(isDone)).length;
  }

  // The number of the item that a place belongs to, from 0.
  itemOf(place) {
    const { starts } = this.setup;
    if (!starts) return place;
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      [low, high] = starts[middle] <= place ? [middle, high] : [low, middle];
    }
    return low;
  }

  // The places that are on one card with this one.
  placesOf(place) {
    const { starts } = this.setup;
    if (!starts || place >= this.total) return [place];
    const item = this.itemOf(place);
    return Array.from({ length: (starts[item + 1] ?? this.total) - starts[item] }, (_, row) => starts[item] + row);
  }

  // The grade that a place has, or will have once the kernel has confirmed it.
  gradeAt(place) {
    const write = this.pending.findLast((one) => one.place === place && one.action !== "note");
    return write ? write.grade : this.cards.get(place)?.grade;
  }

  get atEnd() {
    return this.opened && this.place === this.total;
  }

  get ready() {
    return this.opened && this.link.state === "live" && !(this.problem && this.pending.length);
  }

  get canUndo() {
    return this.#undoable.length > 0;
  }

  grade(grade) {
    if (!this.ready || !this.card) return;
    const place = this.#cursor;
    const seconds = (performance.now() - this.#shownAt) / 1000;
    const isCorrection = this.done.has(place);
    this.#shownAt = performance.now();
    this.#undoable.push(place);
    this.#write({ action: "grade", place, grade, seconds, seen: this.#seen });
    if (!this.problem) this.#advance(isCorrection);
    this.changed();
  }

  undo() {
    if (!this.ready || !this.canUndo) return;
    const place = this.#undoable.pop();
    this.clashes = this.clashes.filter((clash) => clash.place !== place);
    if (this.#trail.includes(place)) this.#trail.length = this.#trail.lastIndexOf(place);
    this.#write({ action: "undo", place });
    this.#goTo(place);
  }

  note(place, text) {
    if (!this.ready) return false;
    this.#write({ action: "note", place, note: text });
    return true;
  }

  back() {
    if (this.ready) this.#goTo(this.#trail.pop() ?? Math.max(0, this.#cursor - 1));
  }

  // To another row of the same card.
  moveTo(place) {
    if (this.ready && place !== this.#cursor && this.placesOf(this.#cursor).includes(place)) this.#goTo(place);
  }

  // From a graded item, one step on. From any other, to the next that needs a grade. From the end, round again.
  skip() {
    if (!this.ready) return;
    const from = this.#cursor;
    const rows = this.placesOf(from);
    const isDone = rows.every((place) => this.done.has(place));
    const to = isDone ? rows.at(-1) + 1 : this.#nextOpen(this.atEnd ? -1 : rows.at(-1));
    if (to !== from) this.#trail.push(from);
    this.#goTo(to);
  }

  toggleKappa() {
    this.showsKappa = !this.showsKappa;
    this.#askKappa(0);
    this.changed();
  }

  // Down the card, then back to any row that was passed over, then on. A correction goes down one row, graded or not.
  #advance(isCorrection) {
    const rows = this.placesOf(this.#cursor);
    const [next, passed] = [this.#nextOpen(this.#cursor), this.#nextOpen(rows[0] - 1)];
    const below = isCorrection ? this.#cursor + 1 : next;
    this.#trail.push(this.#cursor);
    this.#goTo([below, passed].find((place) => rows.includes(place)) ?? next);
  }

  #nextOpen(after) {
    return this.#openPlaces(after, 1)[0] ?? this.total;
  }

  #openPlaces(after, most) {
    const grading = this.pending.filter((write) => write.action !== "note");
    const expected = new Map(grading.map((write) => [write.place, write.action === "grade"]));
    const places = [];
    for (let place = after + 1; place < this.total && places.length < most; place++) {
      if (!(expected.get(place) ?? this.done.has(place))) places.push(place);
    }
    return places;
  }

  #goTo(place) {
    if (!this.placesOf(place).includes(this.#cursor)) this.#shownAt = performance.now();
    this.#cursor = place;
    const unsettled = this.pending.some((write) => write.place === place && write.action !== "note");
    if (unsettled) this.#seen = undefined;
    else this.#seen = this.done.has(place) ? this.cards.get(place)?.grade : null;
    this.#fetchAround();
    this.changed();
  }

  #fetchAround() {
    const lacking = (place) => place >= 0 && place < this.total && !this.cards.has(place) && !this.#asked.has(place);
    const around = [0, 1, -1, 2, -2].map((step) => this.#cursor + step).filter((place) => place >= 0);
    const near = around.flatMap((place) => this.placesOf(place)).filter(lacking);
    const ahead = this.#openPlaces(this.#cursor, CARDS_AHEAD);
    if (this.setup.grows && ahead.length < GROW_BELOW) this.link.send({ type: "more", total: this.total });
    const far = ahead.filter(lacking);
    if (!near.length && far.length < CARDS_PER_FETCH && !ahead.slice(0, CARDS_AHEAD / 2).some(lacking)) return;
    const places = [...new Set([...near, ...far])];
    for (const place of places) this.#asked.add(place);
    while (places.length) this.link.send({ type: "fetch", places: places.splice(0, CARDS_PER_FETCH) });
  }

  #write(fields) {
    const write = { type: "write", stream: this.#stream, number: ++this.#number, ...fields };
    this.pending.push({ ...write, trail: this.#trail.length });
    this.link.send(write);
  }

  #askKappa(pause) {
    clearTimeout(this.#kappaTimer);
    if (this.showsKappa) this.#kappaTimer = setTimeout(() => this.link.send({ type: "kappa" }), pause);
  }

  #receive(message) {
    const grown = this.opened && message.total > this.total;
    const wasAtEnd = this.atEnd;
    const end = this.total;
    this.total = message.total;
    for (const note of message.notes) this.notes.add(note);
    for (const card of message.cards ?? []) {
      this.#asked.delete(card.place);
      if (card.place === this.#cursor && !this.card) this.#shownAt = performance.now();
      this.cards.set(card.place, card);
    }
    for (const state of message.states) {
      if (this.cards.has(state.place)) this.cards.set(state.place, { ...this.cards.get(state.place), ...state });
      this.done[state.grade === null ? "delete" : "add"](state.place);
    }
    if (message.type === "opened") this.#onOpened(message);
    if (message.type === "written" && message.stream === this.#stream) this.#onWritten(message);
    if (message.type === "kappa") this.kappa = message.rows;
    if (grown && wasAtEnd && this.#cursor === end) this.#goTo(this.#nextOpen(end - 1));
    else if (grown) this.#fetchAround();
  }

  // This also answers the first message after a silence. Whatever is still unanswered then was lost on the way.
  #onOpened({ done, undoable, problem }) {
    this.done = new Set(done);
    if (!this.opened) {
      this.opened = true;
      this.problem = problem;
      this.#undoable = undoable;
      this.#goTo(this.#nextOpen(-1));
      this.#askKappa(0);
      return;
    }
    for (const write of this.pending) this.link.send(write);
    this.#asked.clear();
    this.#fetchAround();
  }

  #onWritten({ upto, problem, undoable, clash }) {
    if (clash) this.clashes = [...this.clashes.slice(-2), clash];
    const confirmed = this.pending.filter((write) => write.number <= upto).at(-1);
    this.pending = this.pending.filter((write) => write.number > upto);
    if (confirmed) {
      this.lastSaved = confirmed;
      if (this.problem && confirmed.action === "grade") this.#advance();
      this.problem = null;
      this.refused = [];
      this.#askKappa(KAPPA_PAUSE_MS);
    }
    if (problem) {
      this.refused = this.pending;
      this.pending = [];
      this.problem = problem;
      this.#undoable = undoable;
      this.#stream = randomId();
      this.#number = 0;
      const [first] = this.refused;
      if (first) this.#trail.splice(first.trail);
      if (first) this.#goTo(first.place);
    }
  }
}
