// For the benchmark: keeps the address that it is given open. For each line of stdin, it waits until that is shown.
import { createInterface } from "node:readline";
import { launch, shows } from "./desk.mjs";

const browser = await launch("chromium");
const page = await browser.newPage();
await page.goto(process.argv[2]);
for await (const line of createInterface(process.stdin)) {
  await shows(page, line);
  console.log(line);
}
await browser.close();
