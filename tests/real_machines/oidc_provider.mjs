// node-oidc-provider, which the OpenID Foundation has certified, with its own pages for logging in and consenting.
// Arguments: the folder that holds node_modules, a port, and the one client as JSON.
import { createRequire } from "node:module";

const [folder, port, client] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${folder}/`).resolve("oidc-provider"));

const provider = new Provider(`http://127.0.0.2:${port}`, {
  clients: [JSON.parse(client)],
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["preferred_username", "email", "email_verified"] },
  findAccount: (context, name) => ({
    accountId: name,
    claims: () => ({ sub: name, preferred_username: name, email: `${name}@example.org`, email_verified: true }),
  }),
});
// Its pages would load a font from another site.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\([^)]*\);/g, "");
});
provider.listen(port, "127.0.0.2", () => console.log("listening"));
