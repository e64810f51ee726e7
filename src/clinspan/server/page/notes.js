// A note under review and its corrections; and reading the files that the user opens.

const MAX_FILE_BYTES = 50e6;

class Note {
  /** `record` is a document in the native format. What the page does not edit goes back out as it came. */
  constructor(record, entities, legend) {
    Object.assign(this, { record, legend, points: new CodePoints(record.text), history: [] });
    this.entities = Note.inOrder(entities);
    this.saved = this.entities;
  }

  static inOrder = (entities) => entities.toSorted((a, b) => a.start - b.start || b.end - a.end);

  get name() {
    return String(this.record.id.rawJSON ?? this.record.id);
  }

  get unsaved() {
    return this.entities !== this.saved;
  }

  /** Spans are never changed in place, so an old list is all that undoing needs. */
  swap(removed, added) {
    this.history.push(this.entities);
    this.entities = Note.inOrder([...this.entities.filter((e) => !removed.includes(e)), ...(added ? [added] : [])]);
    return added;
  }

  undo() {
    this.entities = this.history.pop() ?? this.entities;
  }

  overlapping(start, end) {
    return this.entities.filter((entity) => entity.start < end && start < entity.end);
  }

  /** A span over others replaces them and takes after the first, which is how edges are moved. */
  add(start, end, label) {
    const replaced = this.overlapping(start, end);
    const span = { start, end, text: this.points.slice(start, end), label: replaced[0]?.label ?? label };
    return this.swap(replaced, { ...span, attributes: replaced[0]?.attributes ?? this.attributesFor(label, {}) });
  }

  /** A score goes with the prediction that it was for. */
  relabel(entity, label) {
    const { score, attribute_scores, ...rest } = entity;
    return this.swap([entity], { ...rest, label, attributes: this.attributesFor(label, entity.attributes) });
  }

  setAttribute(entity, name, value) {
    const { [name]: outdated, ...attribute_scores } = entity.attribute_scores ?? {};
    return this.swap([entity], { ...entity, attributes: { ...entity.attributes, [name]: value }, attribute_scores });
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

  /** Where some words next stand after an offset, going round the end. A place with no span yet comes first. */
  find(words, after) {
    const pattern = words.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+");
    const { text } = this.record;
    let unit = 0, point = 0;
    const places = Array.from(text.matchAll(new RegExp(pattern, "giu")), (match) => {
      point += new CodePoints(text.slice(unit, match.index)).length;
      unit = match.index;
      const [start, end] = [point, point + new CodePoints(match[0]).length];
      const inWord = /[\p{L}\p{N}]/u.test((text[unit - 1] ?? "") + (text[unit + match[0].length] ?? ""));
      return { start, end, rank: 4 * inWord + 2 * Boolean(this.overlapping(start, end).length) + (start < after) };
    });
    return places.sort((a, b) => a.rank - b.rank)[0];
  }

  toLine() {
    const line = JSON.stringify({ ...this.record, entities: this.entities });
    // Some readers take these for the end of a line.
    return `${line.replace(/[\x85\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt().toString(16).padStart(4, "0")}`)}\n`;
  }
}

/** A file's documents. `complain` is told of each line that is not one. */
async function readFile(file, complain) {
  const [, stem, suffix = ""] = file.name.match(/^(.+?)(?:\.([^.]+))?$/s);
  const isLines = /^(jsonl|ndjson)$/i.test(suffix);
  if (!isLines && !/^(txt|text|md|)$/i.test(suffix)) {
    throw new Error("the page opens .txt and .jsonl files; clinspan convert makes them from other formats");
  }
  if (file.size > MAX_FILE_BYTES) throw new Error(`it is over the page's limit of ${MAX_FILE_BYTES / 1e6} MB`);
  const bytes = await file.arrayBuffer();
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8: save it as that, or use clinspan convert --encoding");
  }
  if (!text.trim()) throw new Error("it is empty");
  if (!isLines) return [{ id: stem, text, entities: [] }];
  return text.split(/\r\n|[\r\n]/).flatMap((line, index) => {
    try {
      return line.trim() ? [readLine(line.trim(), `${stem}:${index + 1}`)] : [];
    } catch (error) {
      complain(`${file.name}, line ${index + 1}: ${error instanceof SyntaxError ? "not JSON" : error.message}`);
      return [];
    }
  });
}

function readLine(line, defaultId) {
  // A 19-digit id would come back as another number.
  const isRounded = (value) => typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  const exact = (key, value, context) => (isRounded(value) ? JSON.rawJSON(context.source) : value);
  const record = { ...JSON.parse(line, exact) };
  const take = (names) => {
    const keys = Object.keys(record);
    const key = names.flatMap((name) => keys.filter((own) => own.trim().toLowerCase() === name))[0];
    const value = record[key];
    delete record[key];
    return value;
  };
  const [id, text] = [take(data.idFields) ?? defaultId, take(data.textFields)];
  if (typeof text !== "string") throw new Error("no field 'text' with the note");
  if (!Array.isArray(record.entities ?? [])) throw new Error("'entities' must be a list");
  const points = new CodePoints(text);
  const isRange = (start, end) => [start, end].every(Number.isInteger) && 0 <= start && start < end && end <= points.length;
  const entities = (record.entities ?? []).map((entity, index) => {
    const ranges = [[entity?.start, entity?.end], ...(entity?.fragments ?? [])];
    if (!ranges.every((range) => isRange(...range)) || typeof entity.label !== "string") {
      throw new Error(`entity ${index + 1} needs a label, and offsets inside the text`);
    }
    const [covered, ...fragments] = ranges.map((range) => points.slice(...range));
    if (![covered, fragments.join(" ")].includes(entity.text ?? covered)) {
      throw new Error(`the offsets of entity ${index + 1} miss its text`);
    }
    return { ...entity, text: covered, attributes: entity.attributes ?? {} };
  });
  return { id, text, ...record, entities };
}
