// Any upload or picture of a case, on a stage.

import { path, send } from "../api.js";
import { fileName } from "../format.js";
import { Stage } from "./stage.js";

/** Of a case that was measured in several ways, the latest. */
export const pictureNamed = (itsCase, name) => itsCase.artifacts.findLast((each) => each.kind === "picture" && each.name === name);

export async function photoStage(file, { itsCase, signal }) {
  const frame = file.kind === "upload" ? itsCase.measurements.frame || 1 : 1;
  const response = await send("GET", path`/v1/artifacts/${file.id}/picture`, { query: { frame }, signal });
  const [address, stage] = [URL.createObjectURL(await response.blob()), new Stage(`Picture: ${fileName(file.name)}`)];
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  stage.size = response.headers.get("X-Full-Size").split("x").map(Number);
  stage.show(address, ...stage.size);
  return stage;
}

export const photoView = async (file, shown) => (await photoStage(file, shown)).element;
