// `node build.mjs FOLDER` bundles the page, with xterm.js, into FOLDER.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = dirname(fileURLToPath(import.meta.url));
const licence = readFileSync(resolve(here, "node_modules/@xterm/xterm/LICENSE"), "utf8");

await build({
  absWorkingDir: here,
  entryPoints: [
    { in: "src/main.ts", out: "page" },
    { in: "src/page.css", out: "page" },
  ],
  outdir: resolve(process.argv[2]),
  banner: { js: `/*! With xterm.js:\n${licence}*/` },
  bundle: true,
  minify: true,
  target: "es2022",
  logLevel: "error",
});
