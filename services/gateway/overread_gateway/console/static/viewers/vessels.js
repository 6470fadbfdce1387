// A fundus photo or an angiogram, with its vessels. Pointing at a segment gives its figures.

import { artifact, path } from "../api.js";
import { fill, h, newId, svg } from "../dom.js";
import { capital, percent, value } from "../format.js";
import { select } from "../parts/forms.js";
import { facts } from "../parts/layout.js";
import { photoStage, pictureNamed } from "./photo.js";
import { pathOf } from "./stage.js";

const REACH_PX = 14; // on the screen
// As colour matrices. Both pictures are black where there is no vessel, and that becomes clear.
const MASKS = [
  ["mask.png", "Vessels", "0 0 0 0 0.4  0 0 0 0 1  0 0 0 0 0.6  0.7 0 0 0 0"],
  ["arteries_veins.png", "Arteries and veins", "1 0 0 0 0  0 0 0.45 0 0  0 0 1 0 0  0.8 0 0.8 0 0"],
];

/** The table's cells hold no commas but in its last column, the notice. */
async function segmentsOf(itsCase) {
  const [table, drawn] = ["segments.csv", "paths.geojson"].map((name) => pictureNamed(itsCase, name));
  if (!table) return [];
  const [header, ...lines] = (await (await artifact(table)).text()).trim().split(/\r?\n/).map((line) => line.split(","));
  const paths = drawn ? (await (await artifact(drawn)).json()).features : [];
  return lines.map((cells) => {
    const row = Object.fromEntries(header.map((name, column) => [name, cells[column] === "" ? null : isNaN(cells[column]) ? cells[column] : Number(cells[column])]));
    const ends = [[row.start_x_px, row.start_y_px], [row.end_x_px, row.end_y_px]]; // all that a case of the first release has
    return { ...row, points: paths.find((each) => each.properties.segment === row.segment)?.geometry.coordinates ?? ends };
  });
}

function distance([x, y], points) {
  return Math.min(...points.slice(1).map(([bx, by], index) => {
    const [ax, ay] = points[index];
    const along = Math.min(Math.max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1), 0), 1);
    return Math.hypot(x - ax - along * (bx - ax), y - ay - along * (by - ay));
  }));
}

const titleOf = ({ segment, kind, order }) => `${capital(kind ?? "segment")} ${segment}${order ? `, order ${order}` : ""}`;

function figuresOf(segment) {
  const length = (name) => (segment[`${name}_um`] == null ? `${value(segment[`${name}_px`])} px` : `${value(segment[`${name}_um`])} µm`);
  return facts([
    ["Diameter", length("diameter")], ["Length", length("length")], ["Straightness", value(segment.straightness)],
    ["Tortuosity", value(segment.path_tortuosity)], ["Beading", value(segment.beading)],
    segment.narrowing == null ? ["Branches at", segment.branching_angle_deg == null ? "–" : `${Math.round(segment.branching_angle_deg)}°`] : ["Narrowing", percent(segment.narrowing)],
  ]);
}

export async function vesselsView(picture, shown) {
  const [stage, segments] = await Promise.all([photoStage(picture, shown), segmentsOf(shown.itsCase)]);
  if (!segments.length) return stage.element;
  for (const [name, title, values] of MASKS) {
    const [file, id, [width, height]] = [pictureNamed(shown.itsCase, name), newId(), stage.size];
    if (!file) continue;
    fill(stage.layer(title, false), svg("filter", { id }, svg("feColorMatrix", { values })), svg("image", { href: path`/v1/artifacts/${file.id}`, width, height, filter: `url(#${id})` }));
  }
  fill(stage.layer(segments[0].kind ? "Segments (veins in blue)" : "Segments"), segments.map((each) => svg(`path.segment.${each.kind ?? ""}`, { d: pathOf(each.points, false) })));
  const { disc_x_px: cx, disc_y_px: cy, disc_diameter_px: across } = shown.itsCase.measurements;
  if (cx != null && across) fill(stage.layer("Optic disc"), svg("circle.disc", { cx, cy, r: across / 2 }));

  const [pointed, figures] = [stage.layer().appendChild(svg("path.pointed")), h("div.readout", { role: "status" })];
  const choice = select([["", "Point at a segment, or choose one…"], ...segments.map((each, place) => [place, titleOf(each)])], { "aria-label": "Segment", onchange: tell });
  function tell() {
    const segment = segments[choice.value];
    pointed.setAttribute("d", segment ? pathOf(segment.points, false) : "");
    fill(figures, segment && figuresOf(segment));
  }
  stage.onHover = stage.onTap = (point) => {
    const distances = segments.map((each) => distance(point, each.points));
    const nearest = distances.indexOf(Math.min(...distances));
    if (distances[nearest] > REACH_PX * stage.grain || choice.value === String(nearest)) return;
    choice.value = nearest;
    tell();
  };
  return h("div.stack", stage.element, choice, figures);
}
