// The API reference: Swagger UI over the gateway's own OpenAPI file.

const root = document.documentElement;

/** Swagger UI has a class of its own for its dark theme. */
function followScheme() {
  root.classList.toggle("dark-mode", root.dataset.colorScheme === "dark");
}

followScheme();
new MutationObserver(followScheme).observe(root, { attributeFilter: ["data-color-scheme"] });

/** @type {(options: object) => void} */
const showReference = Reflect.get(window, "SwaggerUIBundle");

showReference({
  url: "/openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  // This origin holds the user's key, so the address must not name another file to show.
  queryConfigEnabled: false,
  validatorUrl: null,
  persistAuthorization: false,
});
