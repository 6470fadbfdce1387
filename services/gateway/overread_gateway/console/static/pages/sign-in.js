import { post } from "../api.js";
import { h } from "../dom.js";
import { field, form, input, submit } from "../parts/forms.js";
import { note } from "../parts/states.js";
import { redraw } from "../router.js";
import { remember, session } from "../session.js";

export const doorway = (title, ...content) => h("div.doorway", h("p.brand", "Overread"), h("div.card.stack", h("h1", title), content));

export default function signIn() {
  const username = input({ autocomplete: "username", autocapitalize: "none", required: true, "data-focus": true });
  const password = input({ type: "password", autocomplete: "current-password", required: true });
  async function enter() {
    remember(await post("/auth/sign-in", { username: username.value, password: password.value }));
    redraw();
  }
  return doorway("Sign in",
    session.expired && note("info", "Your sign-in has ended. Sign in again to go on where you were."),
    form(enter, field("Username", username), field("Password", password), submit("Sign in")),
    h("p.hint", "No account, or a forgotten password? An admin can give you a link. The first admin's link is printed when Overread starts."));
}
