const card = uni.card.element;
const button = card.querySelector("button");
card.querySelector("section").addEventListener("change", () => {
  const done = card.querySelectorAll("input:checked").length;
  const total = card.querySelectorAll("input").length;
  card.querySelector("progress").value = done;
  card.querySelector("output").textContent = `${done} of ${total}`;
  button.textContent = done === total ? "All set" : "Close";
  button.classList.toggle("ready", done === total);
});
button.addEventListener("click", () => uni.card.dismiss());
