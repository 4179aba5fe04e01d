const reference = document.getElementById("reference");
// Without `validatorUrl: null`, Swagger UI may send the schema's address to its makers' validator.
SwaggerUIBundle({ domNode: reference, url: reference.dataset.schema, deepLinking: true, validatorUrl: null });
