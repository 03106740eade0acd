// What each test of the dashboard starts with.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { World } from "../mcp/world.js";
import { launch, openDashboard } from "./browser.js";

export const BASE = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** A test with a world, its server and the open page, which must raise no error and stay on the server. */
export function withPage(name, body, options) {
  test(name, async (t) => {
    const world = new World({ "a.txt": BASE });
    t.after(() => world.close());
    const server = await world.serve();
    const { page, faults } = await openDashboard(browser, server, options);
    world.defer(() => page.context().close());
    const button = (label) => page.getByRole("button", { name: label, exact: true });
    const go = (view) => page.getByRole("navigation").getByRole("link", { name: new RegExp(`^${view}\\b`) }).click();
    await body({ world, server, page, button, go, dialog: page.getByRole("dialog") });
    assert.deepEqual(faults, []);
  });
}
