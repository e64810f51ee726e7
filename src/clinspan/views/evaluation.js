// The report of `clinspan evaluate`: the scores, then the errors with gold beside predicted.

const { report, errors } = data;
for (const error of errors) Object.assign(error, { gold: unpack(error.gold), found: unpack(error.found) });
const MEASURES = ["precision", "recall", "F1", "95% interval", "gold"];
const percent = (value) => value.toFixed(1);
const interval = (scores) => scores.interval?.map(percent).join("\u2013") ?? "";

function cells(scores) {
  const f1 = element("span", { className: "meter" }, percent(scores.f1));
  f1.style.setProperty("--share", `${scores.f1}%`);
  return [percent(scores.precision), percent(scores.recall), f1, interval(scores), numbers.format(scores.gold)];
}

function addFigure(name, scores) {
  if (!scores) return;
  const detail = `precision ${percent(scores.precision)}, recall ${percent(scores.recall)}`;
  const parts = [element("h2", {}, name), element("strong", {}, percent(scores.f1))];
  parts.push(element("span", { className: "quiet" }, interval(scores)), element("p", { className: "quiet" }, detail));
  byId("headline").append(element("div", { className: "card" }, ...parts));
}

function addPanel(title, headers, rows) {
  if (!rows.length) return;
  byId("scores").append(element("section", { className: "card" }, element("h2", {}, title), table(headers, rows)));
}

function drawScores() {
  if (!report.keep_spans) {
    addFigure("F1, exact spans", report.entities);
    addFigure("F1, overlapping spans", report.overlap);
    const row = ([label, { exact, overlap }]) => [legend.swatch(label), ...cells(exact), percent(overlap.f1)];
    addPanel("Entities", ["label", ...MEASURES, "overlap F1"], Object.entries(report.labels).map(row));
  }
  addFigure("F1, findings that are present", report.present);
  addFigure("F1, relations", report.relations);
  const values = Object.entries(report).filter(([name]) => name.includes("="));
  addPanel(
    report.keep_spans ? "Attributes on the given spans" : "Attributes, end to end",
    ["value", ...MEASURES],
    values.map(([name, own]) => [name, ...cells(report.keep_spans ? own : (report.end_to_end[name] ?? own))]),
  );
  addPanel("Relations", ["relation", ...MEASURES], Object.entries(report.relation_labels ?? {}).map(([name, own]) => [name, ...cells(own)]));
  const confusions = report.confusions.map(({ kind, gold, found, count }) => [kind, gold, found, count]);
  addPanel("Commonest errors", ["kind", "gold", "predicted", "count"], confusions);
  const thresholds = report.thresholds.map((row) => [row.threshold, percent(row.precision), percent(row.recall)]);
  addPanel("Dropping low scores", ["lowest score kept", "precision", "recall"], thresholds);
  const calibration = Object.entries(report.calibration_error).map(([name, error]) => [name, error.toFixed(3)]);
  addPanel("Calibration", ["score", "expected error"], calibration);
}

function drawError(error) {
  const side = (name, entities) => {
    const text = drawText(error.text, entities, legend);
    if (error.cut[0]) text.prepend("\u2026 ");
    if (error.cut[1]) text.append(" \u2026");
    return element("div", { className: name }, element("h4", {}, name), text);
  };
  const place = element("span", { className: "quiet" }, `${error.id}, at character ${numbers.format(error.offset)}`);
  const heading = element("header", {}, element("h3", {}, error.kind), legend.swatch(error.labels[0]), place);
  const sides = element("div", { className: "sides" }, side("gold", error.gold), side("predicted", error.found));
  return element("article", { className: "card" }, heading, sides);
}

const listing = new Listing(byId("errors"), drawError);
const facets = [
  new Facet(byId("kinds"), errors, (error) => [error.kind], update),
  new Facet(byId("labels"), errors, (error) => error.labels, update, (label) => legend.swatch(label)),
];

function update() {
  const shown = Facet.narrow(facets, errors);
  byId("nothing").hidden = shown.length || !errors.length;
  byId("error-count").value = `${numbers.format(shown.length)} of ${numbers.format(errors.length)}`;
  listing.show(shown);
}

byId("summary").textContent =
  `${counted(report.documents, "document")}, ${counted(report.entities.gold, "gold span")}, scheme ${report.scheme}`;
drawScores();
update();
