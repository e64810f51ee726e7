// The spans of both reports, as records.py packs them.

const legend = new Legend(data.legend);
for (const kind of data.kinds) {
  kind.attributes = Object.fromEntries(kind.pairs);
  kind.status = legend.status(kind);
}
data.codings = data.codings.map((codes) => ({ codes, key: codes.map(({ system, code }) => `${system} ${code}`).join(" + ") }));

/** A row of SpanPacker. */
class PackedSpan {
  constructor([start, end, place, scores, section = 0, coding = 0, value, fragments, details]) {
    const kind = data.kinds[place];
    this.start = start;
    this.end = end;
    this.label = kind.label;
    this.attributes = kind.attributes;
    this.status = kind.status;
    this.score = scores[0];
    this.section = data.sections[section];
    this.coding = data.codings[coding];
    this.value = value;
    this.fragments = fragments;
    this.details = details ?? [];
    this.scores = scores;
    this.kind = kind;
  }

  get attribute_scores() {
    return Object.fromEntries(this.kind.pairs.map(([name], index) => [name, this.scores[index + 1]]));
  }

  get links() {
    if (!this.note?.relations) return [];
    return (this.note.links ??= indexLinks(this.note)).get(this) ?? [];
  }

  /** For the tooltip: its further rows, and the spans to light up with this one. */
  describe() {
    const { links } = this;
    const codeScores = this.scores.slice(1 + this.kind.pairs.length);
    const rows = [
      ["section", this.section],
      ["value", this.value],
      ...this.coding.codes.map((code, index) => ["code", spellCode(code), codeScores[index]]),
      ...links.map(({ relation, head, other }) => [`${relation.label}${other === head ? " of" : ""}`, other.text, relation.score]),
    ];
    return { rows: [...rows.filter(([, words]) => words), ...this.details], related: links.map(({ other }) => other) };
  }
}

const unpack = (rows) => rows.map((row) => new PackedSpan(row));
