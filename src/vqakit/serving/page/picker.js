// Makes a chosen, dropped, pasted or photographed picture this component's value, as a data URL.
// Gradio supplies `element`, `props` and `trigger`. Its own picker would store files on the server.

const find = (selector) => element.querySelector(selector);
const complain = (message) => (find("[role=alert]").textContent = message);

function take(file) {
  if (!file) return;
  if (file.size > props.most_bytes) {
    return complain(`That file is over the limit of ${props.most_bytes >> 20} MiB.`);
  }
  const reader = new FileReader();
  reader.onerror = () => complain("That file cannot be read.");
  reader.onload = () => {
    complain("");
    props.value = reader.result;
    trigger("input");
  };
  reader.readAsDataURL(file);
}

async function photographWithWebcam() {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 1280 } });
  const dialog = document.createElement("dialog");
  dialog.innerHTML = `<video autoplay playsinline muted></video>
    <form method="dialog" class="buttons">
      <button value="take">Take it</button><button>Cancel</button>
    </form>`;
  const video = dialog.querySelector("video");
  video.srcObject = stream;
  video.onloadeddata = () => dialog.showModal();
  dialog.onclose = () => {
    if (dialog.returnValue) {
      const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      canvas.getContext("2d").drawImage(video, 0, 0);
      canvas.convertToBlob({ type: "image/jpeg" }).then(take);
    }
    stream.getTracks().forEach((track) => track.stop());
    dialog.remove();
  };
  element.after(dialog);
}

find("[name=choose]").onclick = () => find("[name=file]").click();
find("[name=photograph]").onclick = () => {
  // A phone opens its camera app, which unlike a webcam needs no HTTPS.
  if ("capture" in HTMLInputElement.prototype) return find("[name=camera]").click();
  photographWithWebcam().catch(() => complain("No camera is available to this page."));
};
element.addEventListener("change", ({ target }) => {
  take(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});
document.addEventListener("paste", (event) => take(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  take(event.dataTransfer.files[0]);
});
// Screen readers then say each new answer.
document.querySelector("#answers")?.setAttribute("aria-live", "polite");
