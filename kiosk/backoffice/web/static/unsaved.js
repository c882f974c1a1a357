// Asks before a link, Back or a reload discards input that differs from its `was:` field.
const form = document.querySelector("form[data-guard-unsaved]");
let isSubmitting = false;

function hasUnsavedInput() {
  return [...form.querySelectorAll("[name^='was:']")].some((initial) => {
    const input = form.querySelector(`[name="${CSS.escape(initial.name.slice("was:".length))}"]`);
    return initial.value !== (input.type === "checkbox" ? String(+input.checked) : input.value);
  });
}

form?.addEventListener("submit", () => (isSubmitting = true));
addEventListener("pageshow", () => (isSubmitting = false));
addEventListener("beforeunload", (event) => {
  if (form && !isSubmitting && hasUnsavedInput()) event.preventDefault();
});
