const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", isDark);
SwaggerUIBundle({ url: "/api/openapi.json", dom_id: "#docs", defaultModelsExpandDepth: 0 });
