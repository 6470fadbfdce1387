// A field with its nuclei, and the tools to add, remove and choose them.

import { artifact, path, post } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { count, value } from "../format.js";
import { action } from "../parts/forms.js";
import { switcher } from "../parts/layout.js";
import { toast } from "../parts/states.js";
import { review } from "../reading/review.js";
import { go, redraw } from "../router.js";
import { may, mayReview } from "../session.js";
import { Marks, collection, covers, feature, holds, marksName, storedMarks } from "./marks.js";
import { photoStage, pictureNamed } from "./photo.js";
import { pathOf } from "./stage.js";

const TOOLS = {
  look: ["Look", "Point at a nucleus for its figures."],
  add: ["Add", "Click a nucleus, or draw roughly round it. The outline settles on its edge."],
  remove: ["Remove", "Click a wrong outline, or draw round several."],
  choose: ["Choose only", "Click the nuclei to measure, or draw round them. The others are left out."],
};
const STEP_MS = 70;

async function nucleiOf(itsCase, number) {
  const file = pictureNamed(itsCase, `outlines${number > 1 ? `_${number}` : ""}.geojson`);
  const features = file ? (await (await artifact(file)).json()).features : [];
  return features.map(({ geometry, properties }) => ({ ring: geometry.coordinates[0], number: Number(properties.name), figures: properties.measurements }));
}

async function animate(layer, steps) {
  const snake = layer.appendChild(svg("path.snake"));
  for (const step of matchMedia("(prefers-reduced-motion)").matches ? [] : steps) {
    snake.setAttribute("d", pathOf(step));
    await new Promise((resolve) => setTimeout(resolve, STEP_MS));
  }
  snake.remove();
}

/** Post every field's marks as a revision, and read the case again if this is a reading's page. */
async function save({ itsCase, reading, uploads, edits }) {
  const files = {};
  for (const picture of uploads) {
    const features = edits.get(picture)?.features ?? (await storedMarks(itsCase, picture, uploads.length === 1));
    if (features.length) files[marksName(picture)] = collection(features);
  }
  itsCase.revision = (await post(path`/v1/cases/${itsCase.id}/annotations`, { files, base: itsCase.revision })).number;
  if (!reading) return redraw();
  const again = await post(path`/v1/cases/${itsCase.id}/readings`, { model: reading.model });
  if (mayReview() && !reading.review) await review(reading, { label: null, note: "Read again with other nuclei." });
  go(`/readings/${again.id}`);
}

export async function cytologyView(picture, shown) {
  const { itsCase, reading, evidence, uploads, edits } = shown;
  const number = uploads.indexOf(picture) + 1;
  const [stage, nuclei, stored] = await Promise.all([photoStage(picture, shown), nucleiOf(itsCase, number), storedMarks(itsCase, picture, uploads.length === 1)]);
  const marks = edits.set(picture, new Marks(stored)).get(picture);
  const [outlines, weighty, marked, snakes] = [stage.layer("Nuclei"), evidence && stage.layer("Weightiest", false), stage.layer(), stage.layer()];
  const [pointed, told, buttons] = [snakes.appendChild(svg("path.pointed")), h("p.readout", { role: "status" }), h("div.actions")];
  const together = (kind, rings) => svg(`path.${kind}`, { d: rings.map((ring) => pathOf(ring)).join("") });
  let tool = "look";

  function draw() {
    const of = (...roles) => marks.added.filter((mark) => roles.includes(mark.role));
    const isRemoved = (ring) => of("remove").some((mark) => covers(mark, ring));
    const isLeft = (ring) => of("choose", "region").length > 0 && !of("choose", "region").some((mark) => covers(mark, ring));
    const kindOf = ({ ring, figures }) => (isRemoved(ring) ? "removed" : isLeft(ring) || !figures ? "left" : "nucleus");
    const kinds = nuclei.map(kindOf);
    fill(outlines, ["nucleus", "left", "removed"].map((kind) => together(kind, nuclei.filter((_, place) => kinds[place] === kind).map((each) => each.ring))));
    fill(marked, marks.added.map(({ role, points, outline }) => (outline ? together(isRemoved(outline) ? "removed" : "marked", [outline]) : points.length > 1 && together(`area.${role}`, [points]))));
    const change = (work) => () => {
      work();
      draw();
      stage.canvas.focus({ preventScroll: true });
    };
    fill(buttons, marks.changed && action("Undo", change(() => marks.undo()), "plain"),
      stored.length > 0 && !marks.cleared && action("Clear earlier marks", change(() => marks.set([], true)), "plain"),
      marks.changed && action(reading ? "Read again" : "Measure again", () => save(shown), "primary"));
    told.textContent = marks.changed ? `${count(marks.added.length, "new mark")}, not measured yet.` : TOOLS[tool][1];
  }

  async function mark(points) {
    const made = { role: tool === "choose" && points.length > 1 ? "region" : tool, points };
    if (made.role === "add" || made.role === "choose") {
      const files = { [marksName(picture)]: collection([feature(made.role, points)]) };
      const rough = snakes.appendChild(svg("path.snake", { d: pathOf(points) }));
      const [settled] = (await post(path`/v1/cases/${itsCase.id}/annotations/preview`, { files }).finally(() => rough.remove())).items;
      await animate(snakes, settled.steps);
      made.outline = settled.outline;
    } else if (points.length === 1 && ![...nuclei.map((each) => each.ring), ...marks.added.flatMap((each) => (each.outline ? [each.outline] : []))].some((ring) => holds(ring, points[0]))) {
      return toast("There is no outline at that place.");
    }
    marks.set([...marks.added.filter((each) => !(made.outline && each.role === "remove" && each.points.length === 1 && covers(each, made.outline))), made]);
    draw();
  }

  function look(point) {
    const found = nuclei.find((each) => holds(each.ring, point));
    pointed.setAttribute("d", found ? pathOf(found.ring) : "");
    if (!found) return;
    const { radius, area, concavity, texture } = found.figures ?? {};
    told.textContent = `Nucleus ${found.number}: ${found.figures ? `radius ${value(radius)} px, area ${value(area)} px², concavity ${value(concavity)}, texture ${value(texture)}` : "cut by the edge, and not measured"}.`;
  }

  function pick(chosen) {
    tool = chosen;
    Object.assign(stage, tool === "look" ? { onTap: look, onHover: look, onStroke: null } : { onTap: (point) => mark([point]), onHover: null, onStroke: mark });
    stage.canvas.classList.toggle("drawing", tool !== "look");
    pointed.removeAttribute("d");
    told.textContent = TOOLS[tool][1];
  }

  evidence?.then(({ objects }) => fill(weighty, objects.filter((each) => each.picture === number).map((each) => {
    const found = nuclei.find(({ ring }) => holds(ring, [each.x, each.y]));
    return found && together(each.contribution > 0 ? "for" : "against", [found.ring]);
  })), () => {}); // the evidence's own card tells of a failure
  pick(tool);
  draw();
  const tools = switcher("Tool", Object.entries(TOOLS).map(([name, [text]]) => [name, text]), tool, pick);
  return h("div.stack", may("add cases") && tools, stage.element, h("div.toolbar", told, buttons));
}
