import { post } from "../api.js";
import { h } from "../dom.js";
import { field, form, input, submit } from "../parts/forms.js";
import { linkButton } from "../parts/layout.js";
import { go } from "../router.js";
import { remember } from "../session.js";
import { doorway } from "./sign-in.js";

export const newPassword = (label, properties) => {
  const control = input({ type: "password", autocomplete: "new-password", required: true, minlength: 12, ...properties });
  return Object.assign(field(label, control, "At least 12 characters. A few unrelated words will do."), { control });
};

export default async function welcome({ query: { token = "" } }) {
  const invited = await post("/auth/invitation", { token }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!invited) return doorway("This link no longer works", h("p", "It has been used, or has expired. Sign in, or ask an admin for a new one."), linkButton("/", "Sign in", "primary"));
  const first = !invited.username;
  const name = input({ autocomplete: "name", required: true, "data-focus": true });
  const username = input({ autocomplete: "username", autocapitalize: "none", required: true, value: invited.username, readonly: !first, pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_.@+\\-]*" });
  const password = newPassword("Password", { "data-focus": true });
  async function accept() {
    remember(await post("/auth/welcome", { token, password: password.control.value, ...(first && { name: name.value, username: username.value }) }));
    go("/", { replace: true });
  }
  return doorway(first ? "Make the first admin" : `Welcome, ${invited.name}`,
    h("p.quiet", first ? "This account can invite everyone else. The link works once." : "Choose your password. The link works once."),
    form(accept, first && field("Your name", name), field("Username", username, first && "With no spaces."), password, submit(first ? "Create the account" : "Save and sign in")));
}
