// Files on their way in and out. They go no further than the engine on this computer.

import { byId, element } from "./dom.js";
import { notify } from "./notices.js";

function asBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([file]));
  });
}

function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function setUpFiles({ limits }, ask) {
  for (const kind of ["table", "model"]) {
    const input = byId(`${kind}-file`);
    byId(`open-${kind}`).onclick = () => input.click();
    input.onchange = () => {
      const [file] = input.files;
      input.value = ""; // So that the same file can be opened again.
      if (file.size > limits.upload_bytes) return notify(`${file.name} is too large: ${limits.too_large}`, true);
      return asBase64(file).then(
        (content) => ask({ ask: `open_${kind}`, name: file.name, content }),
        (error) => notify(`${file.name} cannot be read: ${error.message}`, true),
      );
    };
  }
  byId("save-model").onclick = async () => {
    const { file } = await ask({ ask: "model" });
    if (file) download("model.safetensors", file);
  };
  byId("save-script").onclick = async () => download("repeat.py", (await ask({ ask: "script" })).script);
  byId("copy-script").onclick = async () => {
    await navigator.clipboard.writeText(byId("script").textContent);
    notify("Copied.");
  };
}
