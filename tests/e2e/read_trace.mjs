// read_trace.mjs CHROMIUM FILE: has the importer of chrome://tracing read a Trace Event file, and
// prints what it made of it: its warnings, the milliseconds in each thread's slices, and the arrows.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

function importTrace(text) {
  const { tr } = globalThis;
  const model = new tr.Model();
  const options = Object.assign(new tr.importer.ImportOptions(), { showImportWarnings: false });
  new tr.importer.Import(model, options).importTraces([text]);
  const slices = {};
  for (const thread of model.getAllThreads()) {
    const times = (slices[thread.name] ??= {});
    for (const { title, duration } of thread.sliceGroup.slices) {
      times[title] = (times[title] ?? 0) + duration;
    }
  }
  const arrows = model.flowEvents.map(({ startSlice, endSlice }) =>
    [startSlice, endSlice].map((slice) => slice.parentContainer.name),
  );
  return { warnings: model.importWarnings.map((warning) => warning.message), slices, arrows };
}

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
});
const page = await (await browser.newContext({ offline: true })).newPage();
await page.goto("chrome://tracing");
console.log(JSON.stringify(await page.evaluate(importTrace, readFileSync(process.argv[3], "utf8"))));
await browser.close();
