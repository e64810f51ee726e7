// A note under review, and its corrections.

/** Every attribute that a span has had, for when it gets back a label that bears them. JSON leaves a symbol out. */
const EARLIER = Symbol();

const linksOf = (entity, note) => indexLinks(note).get(entity) ?? [];
const placeOf = (entity) => [entity.start, entity.end];
const standsAt = (entity, [start, end]) => entity.start === start && entity.end === end;

class Note {
  /**
   * `record` is a document in the native format. What the page does not edit goes back out as it came.
   * `fresh` says that the page had it tagged, so that tagging it again loses nothing but corrections.
   */
  constructor(record, legend, fresh = false) {
    Object.assign(this, { record, legend, fresh, points: new CodePoints(record.text), history: [] });
    this.entities = Note.inOrder(record.entities);
    this.relations = isListOf(record.relations, isRelation) ? record.relations : undefined;
    /** The reviewed mark, or null where it follows from the corrections. */
    this.mark = record.meta?.reviewed || null;
    const scores = [...this.entities, ...(this.relations ?? [])]
      .flatMap((own) => [own.score, ...Object.values(own.attribute_scores ?? {})]);
    // Fixed now, so that a note keeps its place in the list while it is corrected.
    this.certainty = scores.filter(Number.isFinite).reduce((a, b) => Math.min(a, b), 1);
    this.saved = this.state;
  }

  static inOrder = (entities) => entities.toSorted((a, b) => a.start - b.start || b.end - a.end);

  get name() {
    return nameOf(this.record);
  }

  get reviewed() {
    return this.mark ?? this.history.length > 0;
  }

  get untouched() {
    return !this.reviewed && !this.history.length;
  }

  get state() {
    return { entities: this.entities, relations: this.relations, reviewed: this.reviewed };
  }

  get unsaved() {
    return Object.entries(this.saved).some(([name, value]) => this[name] !== value);
  }

  /** One step to undo. Nothing is ever changed in place, so the old lists are all that undoing needs. */
  change(changes) {
    this.history.push({ entities: this.entities, relations: this.relations });
    Object.assign(this, changes);
  }

  undo() {
    Object.assign(this, this.history.pop());
  }

  /** The added span takes over the relations of the first removed one. A relation goes when it loses an end. */
  swap(removed, added) {
    const kept = this.entities.filter((entity) => !removed.includes(entity));
    const follow = (place) => {
      const left = removed.some((entity) => standsAt(entity, place)) && !kept.some((entity) => standsAt(entity, place));
      if (!left) return place;
      return added && standsAt(removed[0], place) ? placeOf(added) : null;
    };
    const relations = this.relations
      ?.map((relation) => ({ ...relation, head: follow(relation.head), child: follow(relation.child) }))
      .filter(({ head, child }) => head && child);
    this.change({ entities: Note.inOrder(added ? [...kept, added] : kept), relations });
    return added;
  }

  overlapping(start, end) {
    return this.entities.filter((entity) => entity.start < end && start < entity.end);
  }

  /** A span over others replaces them and takes after the chosen or the first, which is how edges are moved. */
  add(start, end, label, chosen) {
    const replaced = this.overlapping(start, end).sort((a, b) => (b === chosen) - (a === chosen));
    const { score, fragments, ...kept } = replaced[0] ?? { label, attributes: this.attributesFor(label, {}) };
    const place = { start, end, text: this.points.slice(start, end) };
    return this.swap(replaced, { ...place, ...kept, ...place }); // the first, to keep the offsets in front
  }

  /** A score goes with the prediction that it was for. A relation that no longer fits gets a type that does, or goes. */
  relabel(entity, label) {
    const { score, attribute_scores, ...rest } = entity;
    const earlier = { ...entity[EARLIER], ...entity.attributes };
    const added = this.swap([entity], { ...rest, label, attributes: this.attributesFor(label, earlier), [EARLIER]: earlier });
    const links = new Map(linksOf(added, this).map((link) => [link.relation, link]));
    this.relations = this.relations?.flatMap((relation) => {
      if (!links.has(relation) || !this.legend.relations.some(({ name }) => name === relation.label)) return [relation];
      const types = this.typesOf(links.get(relation));
      if (types.includes(relation.label)) return [relation];
      return types.slice(0, 1).map((type) => ({ label: type, head: relation.head, child: relation.child }));
    });
    return added;
  }

  setAttribute(entity, name, value) {
    const { [name]: outdated, ...attribute_scores } = entity.attribute_scores ?? {};
    return this.swap([entity], { ...entity, attributes: { ...entity.attributes, [name]: value }, attribute_scores });
  }

  /** The relations that a head and a child can be in. In a scheme that has none, any two can: it is named for the child. */
  typesOf({ head, child }) {
    if (!this.legend.relations.length) return [child.label];
    const fits = ([first, second]) => first === head.label && second === child.label;
    return this.legend.relations.filter(({ pairs }) => pairs.some(fits)).map(({ name }) => name);
  }

  /** Ties two spans, whichever way round the scheme allows. The answer says why not, if not. */
  relate(first, second) {
    if (standsAt(first, placeOf(second))) return "A relation needs two spans.";
    if (linksOf(first, this).some(({ other }) => other === second)) return "Those two are related already.";
    const ways = [{ head: first, child: second }, { head: second, child: first }];
    const way = ways.find((own) => this.typesOf(own).length);
    if (!way) return `The scheme has no relation between ${first.label} and ${second.label}.`;
    const relation = { label: this.typesOf(way)[0], head: placeOf(way.head), child: placeOf(way.child) };
    this.change({ relations: [...(this.relations ?? []), relation] });
    return null;
  }

  /** Without a label, the relation goes. */
  retype(relation, label) {
    const { score, ...rest } = relation;
    this.change({ relations: this.relations.flatMap((own) => (own !== relation ? [own] : label ? [{ ...rest, label }] : [])) });
  }

  /** The scheme's attributes for a label. One from another tool may mean anything, so it gets them all. */
  attributesOf(label) {
    return this.legend.attributes.filter(({ labels }) => labels.includes(label) || !this.legend.labels.includes(label));
  }

  attributesFor(label, before) {
    const own = this.attributesOf(label)
      .map(({ name }) => [name, before[name] ?? this.legend.defaults.get(name)])
      .filter(([, value]) => value !== null);
    const foreign = Object.entries(before).filter(([name]) => !this.legend.defaults.has(name));
    return Object.fromEntries([...own, ...foreign]);
  }

  /** Where some words stand: as new edges for the chosen span, else next after it, a place with no span first. */
  find(words, chosen) {
    const { text } = this.record;
    const places = occurrences(text, searchPattern(words)).map(({ start, end }) => {
      const beside = this.points.slice(Math.max(0, start - 1), start) + this.points.slice(end, end + 1);
      const inWord = /[\p{L}\p{N}]/u.test(beside);
      const covered = this.overlapping(start, end);
      const moves = covered.includes(chosen) && !standsAt(chosen, [start, end]);
      const elsewhere = 1 + 2 * Boolean(covered.length) + (start < (chosen?.start ?? 0));
      return { start, end, rank: 5 * inWord + (moves ? 0 : elsewhere) };
    });
    return places.sort((a, b) => a.rank - b.rank)[0];
  }

  toLine() {
    const meta = { ...this.record.meta, reviewed: this.reviewed, review_scheme: this.legend.name };
    const relations = this.relations ?? this.record.relations;
    const line = JSON.stringify({ ...this.record, meta, entities: this.entities, relations });
    // Some readers take these for the end of a line.
    return `${line.replace(/[\x85\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt().toString(16).padStart(4, "0")}`)}\n`;
  }
}
