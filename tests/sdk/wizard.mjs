// Asks with the library that its argument names, and prints the answers.

import process from "node:process";
import { emitKeypressEvents } from "node:readline";

const FRUITS = ["Apple", "Banana", "Cherry"];

async function clack() {
  const prompts = await import("@clack/prompts");
  const options = FRUITS.map((value) => ({ value }));
  return [
    await prompts.text({ message: "Project name:", placeholder: "app" }),
    await prompts.select({ message: "Fruit", options }),
    await prompts.multiselect({ message: "More fruit", options }),
    await prompts.confirm({ message: "Install?" }),
  ];
}

async function password() {
  const prompts = await import("@clack/prompts");
  return [await prompts.password({ message: "Your password" })];
}

async function inquirer() {
  const [input, select] = await Promise.all([import("@inquirer/input"), import("@inquirer/select")]);
  return [await input.default({ message: "Project name" }), await select.default({ message: "Fruit", choices: FRUITS })];
}

// With no library, and no word about its keys.
function bare() {
  let at = 0;
  const rows = () => FRUITS.map((fruit, index) => `${index === at ? ">" : " "} ${fruit}\n`).join("");
  emitKeypressEvents(process.stdin);
  process.stdin.setRawMode(true);
  process.stdout.write(`Fruit:\n${rows()}`);
  return new Promise((resolve) => {
    process.stdin.on("keypress", (_, key) => {
      if (key.name === "return") {
        resolve([FRUITS[at]]);
      } else {
        at = (at + 1) % FRUITS.length;
        process.stdout.write(`\x1b[${FRUITS.length}A${rows()}`);
      }
    });
  });
}

const answers = await { clack, password, inquirer, bare }[process.argv[2]]();
console.log(`got ${answers.join(" ")}`);
process.exit(0);
