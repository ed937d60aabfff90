// The view as a file, and as text.

import { make, notify, showSheet } from "./dom.js";
import { ask } from "./server.js";

// Browsers refuse a larger canvas.
const LONGEST_SIDE = 16000;
const MOST_PIXELS = 100e6;
const LINE_CLASSES = { "+": "added", "-": "removed", "@": "gap" };

export const saveSvg = () => save("svg", (svg) => svg);
export const savePng = () => save("png", toPng);

async function save(extension, convert) {
  const dark = document.documentElement.dataset.mantineColorScheme === "dark";
  const { svg, name, error } = await ask("export", { dark });
  if (error) return notify("error", error);
  const href = URL.createObjectURL(await convert(new Blob([svg], { type: "image/svg+xml" })));
  make("a", { href, download: `${name.replace(/^demo:|\.\w+$/g, "")}.${extension}` }).click();
  URL.revokeObjectURL(href);
}

async function toPng(svg) {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode();
  const { width, height } = image;
  const scale = Math.min(
    2,
    LONGEST_SIDE / Math.max(width, height),
    Math.sqrt(MOST_PIXELS / width / height),
  );
  const bitmap = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  bitmap.getContext("2d").drawImage(image, 0, 0, bitmap.width, bitmap.height);
  URL.revokeObjectURL(image.src);
  return bitmap.convertToBlob();
}

export async function showText() {
  const { lines, count, error } = await ask("text");
  if (error) return notify("error", error);
  if (!count) return notify("note", "The text is the same before and after.");
  if (count > lines.length)
    lines.push(`@@ and ${(count - lines.length).toLocaleString("en")} more lines`);
  const rows = lines.map((line) => make("div", { class: LINE_CLASSES[line[0]] ?? "" }, line));
  showSheet("Before and after, as text", make("pre", { class: "text-diff" }, ...rows));
}
