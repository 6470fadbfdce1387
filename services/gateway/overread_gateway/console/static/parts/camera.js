// The device's camera, which stops when `signal` aborts.

import { h } from "../dom.js";

const FAULTS = {
  NotAllowedError: "The browser was not allowed to use the camera. Allow it in the address bar, and try again.",
  NotFoundError: "No camera was found. Plug one in, and try again.",
  NotReadableError: "Another program is using the camera. Close it, and try again.",
};

export async function openCamera(signal) {
  if (!navigator.mediaDevices) throw new Error("A browser gives its camera only to an https address, or to this machine's own.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 }, facingMode: "user" } }).catch((error) => {
    throw new Error(FAULTS[error.name] ?? `The camera cannot be opened: ${error.message}`);
  });
  const stop = () => stream.getTracks().forEach((track) => track.stop());
  if (signal.aborted) stop();
  signal.throwIfAborted();
  signal.addEventListener("abort", stop);
  const video = h("video", { muted: true, autoplay: true, playsinline: true, "aria-label": "The camera's picture" });
  video.srcObject = stream;
  await video.play();
  return video;
}

/** The present frame, as a JPEG. */
export function frameOf(video) {
  const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
}
