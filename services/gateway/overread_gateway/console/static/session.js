// Who is signed in. The sign-in lasts while they use the console, and the screen clears when it ends.

import { connection, get, post } from "./api.js";

const MINUTE = 60_000;

export const session = { caller: null, expired: false, onChange() {} };
let renewed = 0;

export const may = (action) => session.caller?.may.includes(action) ?? false;
export const mayTrain = () => may("train models");
export const mayReview = () => may("confirm or correct readings");
export const mayAdminister = () => may("manage people, keys and queues");
export const reachesCohort = (name) => (session.caller.cohorts ?? (session.caller.models && []))?.includes(name) ?? true;

export function remember(caller) {
  Object.assign(session, { caller, expired: false });
  connection.csrf = caller?.csrf ?? "";
}

function lost() {
  if (!session.caller) return;
  remember(null);
  session.expired = true;
  session.onChange();
}

async function follow(asking) {
  const before = session.caller;
  const answer = await asking.catch((error) => error);
  if (session.caller !== before) return; // a sign-in or a sign-out overtook the answer
  if (answer instanceof Error) return answer.status === 401 && lost();
  remember(answer);
  // Another tab may have signed someone else in, or started the kiosk.
  if (before && (before.csrf !== session.caller.csrf || before.role !== session.caller.role)) session.onChange();
}

export function stillHere() {
  if (!session.caller || Date.now() - renewed < MINUTE) return;
  renewed = Date.now();
  follow(post("/auth/renew"));
}

export async function signOut() {
  await post("/auth/sign-out").catch((error) => {
    if (error.status !== 401) throw error;
  });
  remember(null);
  history.replaceState(null, "", "#/");
  session.onChange();
}

/** The page that was open is kept in the tab, so that the provider does not learn of it. */
export function leaveToSignIn() {
  if (!location.hash.includes("refused=")) sessionStorage.setItem("return", location.hash);
  location.assign("/auth/oidc/start");
}

export async function startSession() {
  connection.onSignedOut = lost;
  await follow(get("/auth/me"));
  if (session.caller && sessionStorage.getItem("return")) {
    history.replaceState(null, "", sessionStorage.getItem("return"));
    sessionStorage.removeItem("return");
  }
  const check = () => session.caller && follow(get("/auth/me"));
  setInterval(check, MINUTE / 2);
  document.addEventListener("visibilitychange", check);
  for (const event of ["pointerdown", "keydown", "wheel"]) addEventListener(event, stillHere, { passive: true });
}
