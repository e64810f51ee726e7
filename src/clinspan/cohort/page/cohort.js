// The page of `clinspan cohort`: the counts, the filters and each patient's evidence.

const IN = "in the cohort";
const SIDES = { for: "for", against: "against", aside: "set aside" };
const OPPOSITE = { for: "against", against: "for", aside: "aside" };

const quiet = (text) => element("p", { className: "quiet" }, text);

/** A mention of the thing speaks against a criterion that asks for its lack. */
function unpackEvidence({ counts, notes, days, quotes }, { lacking }) {
  const sideOf = (side) => (lacking ? OPPOSITE[side] : side);
  return {
    counts: Object.fromEntries(Object.keys(SIDES).map((side) => [side, counts[sideOf(side)]])),
    notes,
    days: [...new Set(days.filter(Boolean))],
    quotes: quotes.map(([side, reason, note, day, section, ...parts]) => ({ side: sideOf(side), reason, note, day, section, parts })),
  };
}

const patients = data.patients.map(([id, notes, steps, met, packed]) => {
  const evidence = packed.map((each, index) => each && unpackEvidence(each, data.criteria[index]));
  const isIn = steps === data.steps.length;
  const outcome = isIn ? IN : `out at: ${data.steps[steps]}`;
  const spoken = evidence.filter(Boolean);
  const kinds = [
    spoken.some(({ counts }) => counts.for && counts.against) && "conflicting",
    spoken.some(({ counts }) => counts.aside) && "some set aside",
    !spoken.length && "none",
  ];
  return { id, notes, met, evidence, isIn, outcome, kinds: kinds.filter(Boolean) };
});
patients.sort((a, b) => b.isIn - a.isIn || b.evidence.some(Boolean) - a.evidence.some(Boolean));

function drawQuote({ side, reason, note, day, section, parts: [before, words, after] }) {
  const source = [reason, `note ${note}`, day, section?.replaceAll("_", " ")].filter(Boolean).join(" \u00b7 ");
  const text = element("p", {}, before, element("mark", {}, words), after);
  return element("div", { className: `quote ${side}` }, element("span", {}, SIDES[side]), text, quiet(source));
}

function drawCriterion({ name }, isMet, evidence) {
  const head = element("div", {}, element("span", { className: `badge ${isMet ? "in" : "out"}` }, isMet ? "met" : "not met"), " ", name);
  const body = element("div");
  if (evidence) {
    const { counts, notes, days, quotes } = evidence;
    const sides = Object.keys(SIDES).filter((side) => counts[side]);
    head.append(quiet(sides.map((side) => `${numbers.format(counts[side])} ${SIDES[side]}`).join(", ")));
    if (notes) head.append(quiet([`found in ${counted(notes, "note")}`, days.join(" to ")].filter(Boolean).join(", ")));
    body.append(...sides.flatMap((side) => quotes.filter((quote) => quote.side === side).map(drawQuote)));
    const unquoted = counts.for + counts.against + counts.aside - quotes.length;
    if (unquoted) body.append(quiet(`and ${counted(unquoted, "further mention")}`));
  }
  return element("section", { className: "criterion" }, head, body);
}

function drawPatient({ id, notes, met, evidence, isIn, outcome }) {
  const badge = element("span", { className: `badge ${isIn ? "in" : "out"}` }, outcome);
  const silent = data.criteria.filter((_, index) => evidence[index] === null && !met[index]).map(({ name }) => name);
  const summary = [counted(notes, "note"), silent.length && `nothing on ${silent.join(", ")}`].filter(Boolean).join("; ");
  const header = element("header", {}, element("h3", {}, id), badge, quiet(summary));
  const criteria = data.criteria.flatMap((each, index) => (evidence[index] || met[index] ? [drawCriterion(each, met[index], evidence[index])] : []));
  return element("article", { className: "card" }, header, ...criteria);
}

function drawCounts({ patients: all, met, remaining }) {
  const meter = (count) => {
    const bar = element("span", { className: "meter" }, numbers.format(count));
    bar.style.setProperty("--share", `${(100 * count) / (all || 1)}%`);
    return bar;
  };
  const step = (name, index) => [name, numbers.format((remaining[index - 1] ?? all) - remaining[index]), meter(remaining[index])];
  byId("steps").append(table(["", "left out", "remain"], [["all patients", "", meter(all)], ...data.steps.map(step)]));
  for (const { name, meaning } of data.criteria) {
    const heading = element("h3", {}, name, element("span", { className: "count" }, `met by ${numbers.format(met[name])}`));
    byId("criteria").append(element("div", {}, heading, ...meaning.map(quiet)));
  }
}

const listing = new Listing(byId("patients"), drawPatient);
const facet = (id, valuesOf) => new Facet(byId(id), patients, valuesOf, update);
const facets = [
  facet("outcomes", ({ outcome }) => [outcome]),
  facet("met", ({ met }) => data.criteria.filter((_, index) => met[index]).map(({ name }) => name)),
  facet("kinds", ({ kinds }) => kinds),
];

function searchable(patient) {
  const quotes = patient.evidence.flatMap((each) => each?.quotes ?? []);
  return (patient.words ??= [patient.id, ...quotes.flatMap(({ note, parts }) => [note, parts.join("")])].join("\n").toLowerCase());
}

function update() {
  const words = byId("search").value.trim().toLowerCase();
  const shown = Facet.narrow(facets, words ? patients.filter((patient) => searchable(patient).includes(words)) : patients);
  const isFiltered = Boolean(words) || facets.some(({ chosen }) => chosen.size);
  const { patients: all, notes, remaining } = data.counts;
  const whole = `${numbers.format(remaining.at(-1))} of ${counted(all, "patient")} in the cohort, from ${counted(notes, "note")}`;
  byId("summary").textContent = isFiltered ? `${whole}; ${numbers.format(shown.length)} shown` : whole;
  byId("clear").hidden = !isFiltered;
  byId("nothing").hidden = shown.length > 0;
  listing.show(shown);
}

byId("title").textContent = data.title ?? "";
byId("remarks").append(...data.remarks.map((remark) => element("li", {}, remark)));
byId("search").oninput = update;
byId("clear").onclick = () => {
  byId("search").value = "";
  for (const { chosen } of facets) chosen.clear();
  update();
};
drawCounts(data.counts);
update();
