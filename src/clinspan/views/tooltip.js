// A span's attributes and scores, on hover or focus.

let litText = null;

function showTooltip(mark) {
  const tooltip = byId("tooltip");
  const entity = entityOf.get(mark);
  document.querySelector("mark[aria-describedby]")?.removeAttribute("aria-describedby");
  tooltip.hidden = !entity;
  if (litText) outline(litText, "lit", []);
  litText = null;
  if (!entity) return;
  const { rows: further = [], related = [] } = typeof entity.describe === "function" ? entity.describe() : {};
  litText = mark.closest(".clinspan-text");
  outline(litText, "lit", entity.fragments ? [entity, ...related] : related);
  const scores = new Map(Object.entries(entity.attribute_scores ?? {}));
  const rows = [
    ["label", entity.label, entity.score],
    ...Object.entries(entity.attributes).map(([name, value]) => [name, value, scores.get(name)]),
    ...further,
  ];
  const cells = rows.flatMap(([name, value, score]) => [name, value, score?.toFixed?.(2) ?? ""]);
  tooltip.replaceChildren(...cells.map((cell) => element("span", {}, cell)));
  mark.setAttribute("aria-describedby", "tooltip");
  const { left, top, bottom } = mark.getBoundingClientRect();
  const fitsBelow = bottom + 8 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${scrollX + Math.max(8, Math.min(left, innerWidth - tooltip.offsetWidth - 24))}px`;
  tooltip.style.top = `${scrollY + (fitsBelow ? bottom + 8 : top - 8 - tooltip.offsetHeight)}px`;
}

for (const type of ["mouseover", "focusin"]) addEventListener(type, (event) => showTooltip(event.target.closest?.("mark")));
addEventListener("keydown", (event) => event.key === "Escape" && showTooltip(null));
