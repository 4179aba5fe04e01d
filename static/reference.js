const reference = document.getElementById("reference");
// Without `validatorUrl: null`, Swagger UI may send the schema's address to its makers' validator.
// With every group open, it draws only the operations in view, which a browser's search then cannot find.
const options = { deepLinking: true, validatorUrl: null, docExpansion: "none" };
SwaggerUIBundle({ domNode: reference, url: reference.dataset.schema, ...options });
