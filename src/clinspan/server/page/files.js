// Reading the files that the user opens.

const MAX_FILE_BYTES = 50e6;

const nameOf = (record) => String(record.id.rawJSON ?? record.id);

// A user's own field may bear the name of one of ours. In another shape it is not edited, and goes back out as it came.
const isListOf = (list, isItem) => Array.isArray(list) && list.every((item) => item && isItem(item));
const isPlace = (place) => Array.isArray(place) && place.length === 2 && place.every(Number.isInteger);
const isRelation = ({ label, head, child }) => typeof label === "string" && isPlace(head) && isPlace(child);
const isCode = ({ system, code }) => typeof system === "string" && typeof code === "string";
const isSection = ({ start, end }) => isPlace([start, end]);

/** A file's documents; one that is yet to be tagged has no `entities`. `complain` is told of each line that is not one. */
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
  if (!isLines) return [{ id: stem, text }];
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
  const entities = record.entities?.map((entity, index) => {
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
  return { id, text, ...record, meta: readMeta(record.meta || {}), entities };
}

function readMeta(meta) {
  if (typeof meta !== "object" || (Array.isArray(meta) && meta.length)) throw new Error("'meta' must be an object");
  // A date or a name of the user's own is no mark, and the mark must not overwrite it.
  const { reviewed, ...rest } = meta;
  return typeof (reviewed ?? false) === "boolean" ? { ...meta } : { ...rest, reviewed_as_given: reviewed };
}
