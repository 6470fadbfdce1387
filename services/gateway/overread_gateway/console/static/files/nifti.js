// Read the gzipped NIfTI-1 volumes that Overread itself writes: little-endian, and with axes along MNI152's.

import { inflated } from "./archives.js";

const TYPES = { 2: Uint8Array, 4: Int16Array, 8: Int32Array, 16: Float32Array, 64: Float64Array, 256: Int8Array, 512: Uint16Array };

/** `at` interpolates at a point in millimetres, `top` is near the largest magnitude, and `peak` is the largest value's place. */
export async function readVolume(blob) {
  const buffer = await (await inflated(blob, "gzip")).arrayBuffer();
  const header = new DataView(buffer);
  const [short, float] = [(at) => header.getInt16(at, true), (at) => header.getFloat32(at, true)];
  const [nx, ny, nz] = [42, 44, 46].map(short);
  const [slope, intercept] = float(112) ? [float(112), float(116) || 0] : [1, 0];
  const values = Float32Array.from(new TYPES[short(70)](buffer, float(108), nx * ny * nz), (value) => value * slope + intercept || 0);
  const [steps, origin] = [[280, 300, 320].map(float), [292, 308, 324].map(float)];
  const sorted = values.filter((value, index) => value && index % 7 === 0).map(Math.abs).sort();

  function at(point) {
    const [x, y, z] = [(point[0] - origin[0]) / steps[0], (point[1] - origin[1]) / steps[1], (point[2] - origin[2]) / steps[2]];
    if (!(x >= 0 && y >= 0 && z >= 0 && x < nx - 1 && y < ny - 1 && z < nz - 1)) return 0;
    const first = (x | 0) + nx * ((y | 0) + ny * (z | 0));
    const row = (start) => values[start] + (x % 1) * (values[start + 1] - values[start]);
    const plane = (start) => row(start) + (y % 1) * (row(start + nx) - row(start));
    return plane(first) + (z % 1) * (plane(first + nx * ny) - plane(first));
  }
  return { at, top: sorted[Math.floor(0.999 * sorted.length)] || 1, peak: peakOf(values, [nx, ny], steps, origin) };
}

function peakOf(values, [nx, ny], steps, origin) {
  const index = values.reduce((best, value, place) => (value > values[best] ? place : best), 0);
  return [index % nx, Math.floor(index / nx) % ny, Math.floor(index / nx / ny)].map((place, axis) => Math.round(origin[axis] + place * steps[axis]));
}
