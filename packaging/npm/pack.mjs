// Lays out this platform's npm package and the launcher's: node pack.mjs STAGE PROGRAM
// STAGE has the README and the licences. The two folders are made in it.
import { chmodSync, copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const PLATFORMS = ["linux", "darwin", "win32"].flatMap((os) => [`${os}-x64`, `${os}-arm64`]);

const [stage, program] = process.argv.slice(2);
/** @param {string} path */
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const server = JSON.parse(readFileSync(beside("../../server.json"), "utf8"));
const { description, version } = server;
const common = { version, description, license: "MIT OR Apache-2.0", repository: server.repository.url };
const notices = readdirSync(stage).filter((file) => /^(LICENSE|DEPENDENCIES)/.test(file));

/** @param {string} folder @param {string} executable @param {string[]} files @param {object} manifest */
function layOut(folder, executable, files, manifest) {
  const place = (/** @type {string} */ file) => join(stage, folder, basename(file));
  mkdirSync(join(stage, folder));
  for (const file of [executable, ...files.map((name) => join(stage, name))]) copyFileSync(file, place(file));
  chmodSync(place(executable), 0o755);
  writeFileSync(place("package.json"), JSON.stringify({ ...manifest, ...common }, null, 2) + "\n");
}

layOut("npm-program", program, notices, {
  name: `pairtty-${process.platform}-${process.arch}`,
  os: [process.platform],
  cpu: [process.arch],
  preferUnplugged: true,
});
layOut("npm-launcher", beside("pairtty.cjs"), ["README.md", "LICENSE-APACHE", "LICENSE-MIT"], {
  name: "pairtty",
  mcpName: server.name,
  bin: { pairtty: "pairtty.cjs" },
  engines: { node: ">=18" },
  optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`pairtty-${platform}`, version])),
});
