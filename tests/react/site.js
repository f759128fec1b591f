// The app, bundled and served from an origin of its own.

import { once } from "node:events";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";

import { build } from "esbuild";

const PAGE = `<!doctype html><meta charset="utf-8"><title>Shop</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="/app.css">
<main style="display: grid; grid-template-rows: auto 1fr; height: 95vh"></main>
<script type="module" src="/app.js"></script>`;
const TYPES = { "": "text/html", ".css": "text/css", ".js": "text/javascript" };

export async function serveSite() {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, "app.jsx")],
    bundle: true,
    splitting: true,
    format: "esm",
    jsx: "automatic",
    define: { "process.env.NODE_ENV": '"production"' },
    loader: { ".woff": "empty", ".woff2": "empty", ".ttf": "empty" },
    outdir: "/",
    write: false,
    logLevel: "error",
  });
  const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
  files.set("", PAGE);
  const server = createServer((request, response) => {
    const name = request.url.slice(1).split("?")[0];
    const type = TYPES[extname(name)] ?? "text/plain";
    response.writeHead(files.has(name) ? 200 : 404, { "Content-Type": type }).end(files.get(name));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
