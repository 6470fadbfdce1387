import { get, post } from "../api.js";
import { h } from "../dom.js";
import { action, field, form, input, submit } from "../parts/forms.js";
import { note } from "../parts/states.js";
import { redraw } from "../router.js";
import { leaveToSignIn, remember, session } from "../session.js";

const REFUSALS = new Map(Object.entries({
  role: "Your organisation has given you no role in Overread. Ask an admin.",
  disabled: "Your account in Overread is disabled. Ask an admin.",
  declined: "Your organisation did not sign you in.",
  attempt: "That sign-in took too long, or began elsewhere. Try again.",
  provider: "Your organisation's sign-in cannot be used now. The gateway's log tells an admin why.",
  token: "Your organisation's answer could not be verified. The gateway's log tells an admin why.",
}));

export const doorway = (title, ...content) => h("div.doorway", h("p.brand", "Overread"), h("div.card.stack", h("h1", title), content));

export default async function signIn({ query }) {
  const { single_sign_on } = await get("/auth/methods").catch(() => ({}));
  const username = input({ autocomplete: "username", autocapitalize: "none", required: true, "data-focus": true });
  const password = input({ type: "password", autocomplete: "current-password", required: true });
  async function enter() {
    remember(await post("/auth/sign-in", { username: username.value, password: password.value }));
    redraw();
  }
  return doorway("Sign in",
    session.expired && note("info", "Your sign-in has ended. Sign in again to go on where you were."),
    REFUSALS.has(query.refused) && note("bad", REFUSALS.get(query.refused)),
    single_sign_on && [action("Use your organisation's account", leaveToSignIn, "primary"), h("p.quiet.centred", "or")],
    form(enter, field("Username", username), field("Password", password), single_sign_on ? h("button", { type: "submit" }, "Sign in") : submit("Sign in")),
    h("p.hint", "No account, or a forgotten password? An admin can give you a link. The first admin's link is printed when Overread starts."));
}
