const CONFIRMATION_MILLISECONDS = 1500;
const statusElement = document.getElementById("copy-status");

async function copyCommand(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // File viewers on phones may deny clipboard access.
    getSelection().selectAllChildren(code);
    statusElement.textContent = "Selected, ready to copy";
    return;
  }
  statusElement.textContent = `Copied ${code.textContent}`;
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), CONFIRMATION_MILLISECONDS);
}

for (const button of document.querySelectorAll(".command button")) {
  button.hidden = false;
  button.addEventListener("click", () => copyCommand(button));
}
