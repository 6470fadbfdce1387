// A brain in MNI152 space in three planes, with the evidence map over it. The patient's left is on the left.

import { artifact } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { readVolume } from "../files/nifti.js";
import { field } from "../parts/forms.js";
import { pictureNamed } from "./photo.js";
import { Stage } from "./stage.js";

const AXES = [["Left to right", -90, 90], ["Back to front", -126, 90], ["Down to up", -72, 108]].map(([name, low, high]) => ({ name, low, high, size: high - low }));
// Each shows one axis across and one upwards, a pixel to the millimetre, with its corner at `at` on the stage.
const PLANES = [
  { across: 0, up: 2, at: [0, 0], sides: "LR" },
  { across: 1, up: 2, at: [186, 0], sides: "PA" },
  { across: 0, up: 1, at: [0, 184], sides: "LR" },
];
const STAGE = [402, 400];
const [FOR, AGAINST, GREY_MATTER] = [[255, 140, 0], [0, 190, 255], [80, 220, 120]];

const fromDataUri = (uri) => new Blob([Uint8Array.from(atob(uri.split(",")[1]), (character) => character.charCodeAt(0))]);

function slice({ across, up }, cursor, colourAt) {
  const canvas = h("canvas", { width: AXES[across].size, height: AXES[up].size });
  const [pixels, point] = [new ImageData(canvas.width, canvas.height), [...cursor]];
  for (let row = 0; row < canvas.height; row++) {
    for (let column = 0; column < canvas.width; column++) {
      [point[across], point[up]] = [AXES[across].low + column + 0.5, AXES[up].high - row - 0.5];
      pixels.data.set(colourAt(point), 4 * (row * canvas.width + column));
    }
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

export async function brainView({ itsCase, evidence }) {
  const open = async (file) => file && readVolume(await (await artifact(file)).blob());
  const [scan, grey, found] = await Promise.all([...["normalised", "grey_matter"].map((name) => open(pictureNamed(itsCase, `${name}.nii.gz`))), evidence?.catch(() => null)]);
  const map = found?.files["evidence.nii.gz"] && (await readVolume(fromDataUri(found.files["evidence.nii.gz"])));
  const [anatomy, stage] = [scan ?? grey, new Stage("The brain in three planes")];
  const slider = (min, max, value) => h("input", { type: "range", min, max, value, oninput: draw });
  const cursor = AXES.map(({ low, high }, axis) => slider(low, high, map ? map.peak[axis] : [0, -18, 14][axis]));
  const threshold = slider(5, 95, 25);

  const strongest = map && Math.max(map.at(map.peak), map.top);
  const weighed = (point) => {
    const share = map.at(point) / strongest;
    return [...(share > 0 ? FOR : AGAINST), 100 * Math.abs(share) < threshold.valueAsNumber ? 0 : 130 + 110 * Math.abs(share)];
  };
  const layers = [
    [stage.layer(), (point) => [...Array(3).fill((255 * anatomy.at(point)) / anatomy.top), 255]],
    scan && [stage.layer("Grey matter", false, draw), (point) => [...GREY_MATTER, (150 * grey.at(point)) / grey.top]],
    map && [stage.layer("Evidence", true, draw), weighed],
  ].filter(Boolean);
  const [cross, legend, told] = [stage.layer("Crosshair"), stage.layer(), h("p.readout", { role: "status" })];
  const box = ({ across, up, at: [x, y] }) => ({ x, y, width: AXES[across].size, height: AXES[up].size });

  function draw() {
    const point = cursor.map((each) => each.valueAsNumber);
    for (const [layer, colourAt] of layers.filter(([each]) => each.getAttribute("display") !== "none")) {
      PLANES.forEach((plane, place) => (layer.children[place] ?? layer.appendChild(svg("image", box(plane)))).setAttribute("href", slice(plane, point, colourAt)));
    }
    fill(cross, PLANES.map((plane) => {
      const { x, y, width, height } = box(plane);
      return svg("path.crosshair", { d: `M${x + point[plane.across] - AXES[plane.across].low} ${y}v${height}M${x} ${y + AXES[plane.up].high - point[plane.up]}h${width}` });
    }));
    told.textContent = `MNI ${point.join(", ")} mm${map ? `. Evidence here: ${Math.round((100 * map.at(point)) / strongest)}% of the strongest.` : ""}`;
  }

  stage.onTap = ([x, y]) => {
    const plane = PLANES.find(({ across, up, at }) => x >= at[0] && x < at[0] + AXES[across].size && y >= at[1] && y < at[1] + AXES[up].size);
    if (!plane) return;
    cursor[plane.across].value = AXES[plane.across].low + x - plane.at[0];
    cursor[plane.up].value = AXES[plane.up].high - y + plane.at[1];
    draw();
  };
  fill(legend,
    PLANES.map(({ sides, across, at: [x, y] }) => [...sides].map((side, place) => svg("text", { x: x + 3 + place * (AXES[across].size - 12), y: y + 12 }, side))),
    map && [[FOR, "For"], [AGAINST, "Against"]].map(([colour, word], place) => [
      svg("rect", { x: 215, y: 272 + 20 * place, width: 10, height: 10, fill: `rgb(${colour})` }), svg("text", { x: 231, y: 281 + 20 * place }, `${word} ${found.label}`)]));
  stage.show(null, ...STAGE);
  draw();
  return h("div.stack", stage.element, h("div.fields.sliders", cursor.map((each, axis) => field(AXES[axis].name, each)), map && field("Threshold", threshold)), told);
}
