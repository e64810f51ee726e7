// Offsets into a note, finding words in it, and what ties its spans together.

/** Offsets count code points, while a JavaScript string counts an emoji twice. */
class CodePoints {
  constructor(text) {
    this.points = /[\ud800-\udbff]/.test(text) ? Array.from(text) : text;
    this.length = this.points.length;
  }

  slice(start, end) {
    const part = this.points.slice(start, end);
    return typeof part === "string" ? part : part.join("");
  }
}

/** The words in any case, with any white space or line break between them. */
function searchPattern(words) {
  return new RegExp(words.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+"), "giu");
}

function occurrences(text, pattern) {
  let unit = 0, point = 0;
  return Array.from(text.matchAll(pattern), (match) => {
    point += new CodePoints(text.slice(unit, match.index)).length;
    unit = match.index;
    return { start: point, end: point + new CodePoints(match[0]).length };
  });
}

const spellCode = ({ system, code, name }) => [system, code, name].filter(Boolean).join(" ");

/** For each span its relations, each with its `head` and `child`, and with the `other` of the two. */
function indexLinks({ entities, relations }) {
  const at = new Map(entities.map((entity) => [`${entity.start},${entity.end}`, entity]));
  const links = new Map(entities.map((entity) => [entity, []]));
  for (const relation of relations ?? []) {
    const [head, child] = [at.get(`${relation.head}`), at.get(`${relation.child}`)];
    if (!head || !child) continue;
    links.get(head).push({ relation, head, child, other: child });
    links.get(child).push({ relation, head, child, other: head });
  }
  return links;
}
