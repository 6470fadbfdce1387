// The marks on one cytology field, as the GeoJSON features that the API takes, with undo.

import { artifact } from "../api.js";

const ROLES = { add: "Add", remove: "Remove", choose: "Nucleus", region: "Region" };

export const marksName = (picture) => `${picture.name.replace(/\.[^./]*$/, "")}.geojson`;
export const middle = (ring) => [0, 1].map((axis) => ring.reduce((sum, point) => sum + point[axis], 0) / ring.length);

export function holds(ring, [x, y]) {
  let inside = false;
  ring.forEach(([ax, ay], index) => {
    const [bx, by] = ring.at(index - 1);
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) inside = !inside;
  });
  return inside;
}

/** One point is a click, and more are an outline. */
export const feature = (role, points) => ({
  type: "Feature",
  properties: { classification: { name: ROLES[role] } },
  geometry: points.length === 1 ? { type: "Point", coordinates: points[0] } : { type: "Polygon", coordinates: [[...points, points[0]]] },
});

function roleOf({ properties }) {
  const named = properties?.classification;
  return String(named?.name ?? named?.names?.[0] ?? named).replace(/[ *]/g, "").toLowerCase();
}

function placeOf(stored) {
  const points = (nested) => (Array.isArray(nested[0]) ? nested.flatMap(points) : [nested]);
  return middle(points((stored.geometry ?? stored).coordinates ?? []));
}

export const collection = (features) => ({ type: "FeatureCollection", features });

/** Those of the case's latest revision that belong to this picture. */
export async function storedMarks(itsCase, picture, isOnly) {
  const base = (name) => name.split("/").pop();
  const files = itsCase.artifacts.filter((each) => each.kind === (itsCase.revision ? "annotation" : "upload") && each.name.endsWith(".geojson"));
  const file = files.find((each) => each.name === marksName(picture)) ?? files.find((each) => isOnly || base(each.name) === base(marksName(picture)));
  const stored = file ? await (await artifact(file)).json().catch(() => []) : [];
  return Array.isArray(stored) ? stored : stored.features ?? [stored];
}

/** `added` holds {role, points}, and once a snake has settled, its `outline`. */
export class Marks {
  added = [];
  cleared = false;
  #history = [];

  constructor(stored) {
    this.stored = stored;
  }

  get changed() {
    return this.#history.length > 0;
  }

  /** Stored marks give way to new ones: a removal to a nucleus marked since, and all else to a new choice. */
  get features() {
    const removals = this.added.filter((mark) => mark.role === "remove");
    const kept = this.added.filter((mark) => mark.outline && !removals.some((each) => covers(each, mark.outline)));
    const choices = this.added.filter((mark) => mark.role === "choose" || mark.role === "region");
    const isUndone = (each) => {
      const [role, at] = [roleOf(each), placeOf(each)];
      if (role === "remove" || role === "ignore") return each.geometry?.type === "Point" && kept.some((mark) => holds(mark.outline, at));
      return choices.length > 0 && (role === "region" || !choices.some((mark) => holds(mark.outline ?? mark.points, at)));
    };
    return [...(this.cleared ? [] : this.stored).filter((each) => !isUndone(each)), ...this.added.map((mark) => feature(mark.role, mark.points))];
  }

  set(added, cleared = this.cleared) {
    this.#history.push([this.added, this.cleared]);
    [this.added, this.cleared] = [added, cleared];
  }

  undo() {
    [this.added, this.cleared] = this.#history.pop();
  }
}

/** Whether a click lies in the nucleus, or an outline holds the nucleus's centre. */
export const covers = ({ points }, ring) => (points.length === 1 ? holds(ring, points[0]) : holds(points, middle(ring)));
