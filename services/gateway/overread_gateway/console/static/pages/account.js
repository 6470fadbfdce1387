import { reachOf } from "../admin/access.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { field, form, input, submit } from "../parts/forms.js";
import { card, dotted, heading } from "../parts/layout.js";
import { toast } from "../parts/states.js";
import { redraw } from "../router.js";
import { remember, session } from "../session.js";
import { newPassword } from "./welcome.js";

export default function account() {
  const { name, username, role, may, single_sign_on } = session.caller;
  const [old, fresh] = [input({ type: "password", autocomplete: "current-password", required: true }), newPassword("New password")];
  async function change() {
    remember(await call("PUT", "/auth/password", { body: { old: old.value, new: fresh.control.value } }));
    toast("Your password is changed, and your other sign-ins have ended.");
    redraw();
  }
  return [
    heading(name, dotted(username, role)),
    h("div.columns",
      single_sign_on
        ? card("Single sign-on", h("p", "Your password and your role are kept at your organisation's sign-in."))
        : card("Change your password", form(change, field("Present password", old), fresh, h("div.actions", submit("Change the password")))),
      card("Your role may", h("ul", may.map((each) => h("li", capital(each)))), h("p.quiet", `It reaches: ${reachOf(session.caller)}`))),
  ];
}
