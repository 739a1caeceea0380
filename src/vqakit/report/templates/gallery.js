const PHOTOS_AT_ONCE = 30;
const form = document.getElementById("filters");
const fields = form.elements;
const more = document.getElementById("more");

const plain = (text) => text.toLowerCase().replaceAll("_", " ");
const usersText = (element) => [...element.querySelectorAll("bdi")].map((one) => one.textContent);

const photos = [...document.querySelectorAll("#photos article")].map((card) => ({
  card,
  questions: [...card.querySelectorAll("tbody tr")].map((row) => ({
    row,
    text: plain([...usersText(card.firstElementChild), ...usersText(row)].join("\n")),
    replies: [...row.querySelectorAll("td:nth-child(n + 3)")].map((cell) => cell.dataset),
  })),
}));

let mostShown = PHOTOS_AT_ONCE;
let confusion = null;

function hasOutcome(reply, replies, outcome) {
  if (outcome !== "best" && outcome !== "worst") return !outcome || reply.outcome === outcome;
  const gaps = replies.filter((one) => one !== reply).map((one) => reply.score - one.score);
  return gaps.every((gap) => (outcome === "best" ? gap > 0 : gap < 0));
}

function currentFilter() {
  const words = plain(fields.words.value).split(/\s+/);
  const [model, outcome, type, confidence] = ["model", "outcome", "type", "confidence"].map(
    (name) => fields[name].value,
  );
  return ({ row, text, replies }) => {
    const reply = replies[model];
    return (
      words.every((word) => text.includes(word)) &&
      (!type || row.dataset.type === type) &&
      (!confidence || Number(reply.confidence) >= Number(confidence)) &&
      (!confusion || (reply.truth === confusion.truth && reply.answer === confusion.answer)) &&
      hasOutcome(reply, replies, outcome)
    );
  };
}

function show(most = PHOTOS_AT_ONCE) {
  mostShown = most;
  const passes = currentFilter();
  let photoCount = 0;
  let questionCount = 0;
  for (const { card, questions } of photos) {
    const before = questionCount;
    for (const question of questions) {
      question.row.hidden = !passes(question);
      if (!question.row.hidden) questionCount++;
    }
    card.hidden = questionCount === before || ++photoCount > mostShown;
  }
  more.hidden = photoCount <= mostShown;
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const where = confusion ? ` where “${confusion.truth}” was answered “${confusion.answer}”` : "";
  document.getElementById("matches").value =
    `${counted(questionCount, "question")} on ${counted(photoCount, "image")}${where}.`;
}

form.addEventListener("input", () => show());
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => {
  confusion = null;
  setTimeout(show); // the fields are cleared only after this event
});
more.addEventListener("click", () => show(mostShown + PHOTOS_AT_ONCE));
for (const link of document.querySelectorAll("#confusions a")) {
  link.addEventListener("click", () => {
    form.reset();
    confusion = link.dataset;
    fields.model.value = confusion.model;
    show();
  });
}
show();
document.getElementById("photos").classList.add("filtered");
