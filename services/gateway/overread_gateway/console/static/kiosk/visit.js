// One patient's time in front of the camera. Each has a connection of their own, so nothing carries over.

import { connection } from "../api.js";
import { frameOf } from "../parts/camera.js";

const FRAME_MS = 100;

/** Resolves once the gateway has the photo. `onAnswer` hears the advice for each frame, and `onKept` of the photo. */
export function visit({ video, patient, model, signal, onAnswer, onKept }) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/v1/capture`, ["overread.capture.v1", `csrf.${connection.csrf}`]);
  const say = (message) => socket.readyState === WebSocket.OPEN && socket.send(message instanceof Blob ? message : JSON.stringify(message));
  let watching = true;
  const sendFrame = async () => {
    const frame = watching && (await frameOf(video));
    if (frame && watching) say(frame);
  };
  signal.addEventListener("abort", () => {
    watching = false;
    say({ end: { discard: true } });
    socket.close();
  });
  return new Promise((resolve, reject) => {
    socket.onopen = () => {
      say({ begin: { patient, model, consent: true } });
      sendFrame();
    };
    socket.onclose = ({ reason }) => reject(new Error(reason || "The connection was lost."));
    socket.onmessage = ({ data }) => {
      const { answer, kept, ended, delivered, problem } = JSON.parse(data);
      const fault = problem ?? delivered?.problem ?? delivered?.reading?.problem;
      if (fault) return reject(new Error(fault.detail));
      if (kept || ended) watching = false;
      if (kept) onKept();
      if (ended && !ended.photos) reject(new Error(ended.reason === "ANOTHER_PERSON" ? "Someone else stepped in front of the camera." : "The patient left before a photo was taken."));
      if (delivered) resolve();
      if (answer && watching) {
        onAnswer(answer);
        setTimeout(sendFrame, FRAME_MS); // one at a time, so that advice is never stale
      }
    };
  });
}
