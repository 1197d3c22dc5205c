// Drives headless Chromium for browser.py: a request on each line of standard input, and its
// answer on a line of standard output. The only argument is the browser's path.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
let page;
let problems = [];

async function open(url, options) {
  await page?.context().close();
  const context = await browser.newContext({ ...options, offline: true });
  context.setDefaultTimeout(60_000);
  problems = [];
  await context.route(/^(?!file:|data:|blob:)/, (route) => {
    problems.push(`request for ${route.request().url()}`);
    return route.abort();
  });
  page = await context.newPage();
  page.on("pageerror", (error) => problems.push(String(error.stack ?? error)));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.goto(url);
}

function perform({ path, args }) {
  if (path[0] === "open") return open(...args);
  if (path[0] === "problems") return problems;
  const owner = path.slice(0, -1).reduce((object, key) => object[key], page);
  return owner[path.at(-1)](...args);
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    const value = await perform(JSON.parse(line));
    console.log(JSON.stringify({ value: Buffer.isBuffer(value) ? null : (value ?? null) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
await browser.close();
