// The review, and that the page says only what is so and acts only on what it shows.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";

import { BIN, eventually } from "../mcp/world.js";
import { BASE, withPage } from "./page.js";

/** Sends an event of Claude Code's for this agent. */
function hook(world, agent, event, fields = {}) {
  const payload = JSON.stringify({ session_id: agent, cwd: world.repo, hook_event_name: event, ...fields });
  return world.must(agent, "sh", "-c", 'printf %s "$0" | tagout hook claude', payload);
}

withPage("hunks are kept, rejected and commented on by keyboard alone", async ({ world, page, dialog }) => {
  world.edit("alice", "a.txt", BASE.replace("one", "one <b>1</b>").replace("four", "four 4").replace("seven", "seven 7"));
  world.edit("bob", "b.txt", "by bob\n");
  await page.keyboard.press("0");
  await page.locator("[aria-current] mark").getByText("<b>1</b>").waitFor();
  for (const key of ["k", "r", "c"]) await page.keyboard.press(key);
  await page.keyboard.type("name it better\n");
  await dialog.waitFor({ state: "hidden" });
  await page.keyboard.press("w");
  await page.keyboard.type("not needed\n");
  await page.getByRole("region", { name: "b.txt:1" }).waitFor({ state: "detached" });
  await eventually("one is left", () => world.tagout("human", "review").total === 1);
  assert.equal(world.read("a.txt"), BASE.replace("one", "one <b>1</b>").replace("seven", "seven 7"));
  assert.match(world.must("alice", "tagout", "inbox"), /name it better.*\+seven 7/s);
  assert.match(world.must("bob", "tagout", "inbox"), /not needed.*\+by bob/s);
});

withPage("a key does nothing once its hunk has changed", async ({ world, page }) => {
  world.edit("alice", "a.txt", `${BASE}seen\n`);
  await page.keyboard.press("0");
  await page.getByText("+seen").waitFor();
  world.edit("alice", "a.txt", `${BASE}seen\nunseen\n`);
  await page.keyboard.press("k");
  await page.getByText("+unseen").waitFor();
  await page.keyboard.press("k");
  await page.keyboard.press("ArrowDown");
  await page.locator(".reviewed[aria-current]").waitFor();
  assert.equal(world.tagout("human", "review").total, 1);
});

withPage("each way of ending is told apart, and one that has left can be answered", async ({ world, page, button, go }) => {
  for (const name of ["finished", "committed", "wiped"]) world.edit(name, `${name}.txt`, "line\n");
  world.must("committed", "tagout", "commit", "-m", "work");
  world.must("human", "rm", "wiped.txt");
  world.tagout("asker", "send", "human", 'which "branch"?');
  world.tagout("holder", "reserve", "a.txt");
  hook(world, "quitter", "UserPromptSubmit", { prompt: "Change the first line" });
  hook(world, "quitter", "UserPromptSubmit", { prompt: "Now the second one" });
  world.env.TAGOUT_WAIT = "0";
  hook(world, "quitter", "PreToolUse", { tool_name: "Write", tool_use_id: "1", tool_input: { file_path: `${world.repo}/a.txt`, content: "" } });
  hook(world, "quitter", "Stop");
  for (const name of ["finished", "committed", "wiped", "asker"]) world.tagout(name, "leave");
  const card = (name) => page.getByRole("listitem", { name, exact: true });
  for (const [name, word] of [["finished", "finished"], ["committed", "committed"], ["wiped", "work wiped"], ["asker", "asked you"], ["quitter", "gave up"]]) {
    await card(name).locator(".badge").getByText(word).waitFor();
  }
  await card("quitter").getByText("Now the second one").waitFor();
  await page.getByRole("region", { name: "Needs you" }).getByText('which "branch"?').waitFor();

  await button("Message quitter").click();
  await page.keyboard.type("go on");
  await button("Send").click();
  await page.getByText("quitter has stopped, and gets this with its next prompt.").waitFor();
  assert.ok(world.tagout("human", "status").attention.some((item) => item.kind === "gave_up"));
  await button("Dismiss: undo-1").click();
  world.tagout("human", "review", "--keep-all");
  for (const name of ["wiped", "committed"]) await card(name).waitFor({ state: "detached" });
  await go("Mail");
  await button("Reply to asker").click();
  await page.keyboard.type("main");
  await button("Send").click();
  await page.getByText("asker has left, and gets this only if it comes back.").waitFor();
  await page.getByRole("region", { name: "For you" }).getByText("which").waitFor({ state: "detached" });
});

withPage("a waiter for a host lock is shown as one, with its holder", async ({ world, page, button, go }) => {
  world.tagout("alice", "lock", "host:port", "--ttl", "1h");
  const waiter = spawn(BIN, ["--agent", "bob", "lock", "host:port", "--wait", "1h"], { cwd: world.repo, env: world.env, stdio: "ignore" });
  world.defer(() => waiter.kill());
  await page.getByRole("region", { name: "Waiting" }).getByText("bob waits on alice").waitFor();
  await page.getByRole("listitem", { name: "bob", exact: true }).getByText("waiting").waitFor();
  world.tagout("alice", "reserve", "a.txt", "--ttl", "1h");
  world.tagout("carol", "reserve", "other.txt", "--ttl", "1h");
  world.run("dave", "tagout", "negotiate", "a.txt");
  world.setClock(310);
  await button("See the holder: dave").click();
  await page.getByRole("heading", { name: "Reservations", level: 1 }).waitFor();
  await button("Release a.txt").waitFor();
  assert.equal(await button("Release other.txt").count(), 0);
  await go("Timeline");
  await page.getByRole("checkbox").check();
  await page.getByText(/is waiting for.*port/).waitFor();
});

withPage("a restore that conflicts or meets a reservation has a next step", async ({ world, button, dialog }) => {
  world.edit("alice", "a.txt", BASE.replace("two", "hers"));
  world.edit("alice", "b.txt", "hers\n");
  world.must("human", "sh", "-ec", "git checkout -q a.txt; rm b.txt; tagout status");
  world.edit("bob", "a.txt", BASE.replace("two", "his"));
  await button("Restore: undo-1").click();
  await button("Only the 1 file without a conflict").click();
  await button("Restore").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("b.txt") + world.read("a.txt"), `hers\n${BASE.replace("two", "his")}`);
  world.tagout("carol", "reserve", "a.txt");
  await button("Restore: undo-1").click();
  await button("Put the saved files back whole").click();
  await button("Go ahead anyway").click();
  await button("Restore").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), BASE.replace("two", "hers"));
});

withPage("a double click is one action, a task can be cancelled, and a message goes to whom it was opened for", async ({ world, page, button, go }) => {
  const fail = (lease) => `tagout task push build; tagout task claim; tagout task fail lease-${lease}`;
  world.must("bob", "sh", "-ec", `${fail(1)}; ${fail(2)}`);
  world.tagout("alice", "reserve", "a.txt");
  await button("Retry: task-1").waitFor();
  const first = page.getByRole("button", { name: /^Retry: / }).first();
  await first.click();
  await eventually("one is gone", async () => (await page.getByRole("button", { name: /^Retry: / }).count()) === 1);
  await first.dispatchEvent("click", { detail: 2 });

  await button("Message alice").click();
  await page.getByRole("combobox").selectOption("bob");
  await page.keyboard.press("Escape");
  await button("Message alice").click();
  assert.equal(await page.getByRole("combobox").inputValue(), "alice");
  await page.keyboard.press("Escape");
  await go("Locks and tasks");
  await page.getByRole("button", { name: /^Cancel task-/ }).click();
  await button("Cancel the task").click();
  await page.getByRole("row", { name: /cancelled/ }).waitFor();
  assert.equal(await page.getByRole("row", { name: /failed/ }).count(), 1);
});

withPage("an uncertain deletion is shown before it is settled, and in its turn", async ({ world, page, button, dialog, go }) => {
  world.tagout("alice", "reserve", "a.txt", "--ttl", "1m");
  world.setClock(120);
  world.write("a.txt", BASE.replace("two\n", ""));
  await button("See the lines: a.txt").waitFor();
  await go("Turns");
  await button("Diff of turn-1").click();
  await dialog.getByText("-two").waitFor();
  await button("Close").click();
  await page.evaluate(() => (location.hash = "files/a.txt"));
  await button("Settle uncertain lines…").click();
  await dialog.getByText("-two").waitFor();
  await dialog.getByRole("radio", { name: "alice" }).check();
  await button("Settle").click();
  await dialog.waitFor({ state: "hidden" });
  world.tagout("human", "undo");
  await go("Turns");
  await page.locator(".badge").getByText("undone").waitFor();
});

withPage("another worktree's file is shown, with who deleted what and what was not compared", async ({ world, page, go }) => {
  const script = `for name in left right busy; do git worktree add -q ../$name; done; rm ../left/a.txt; echo more >>../right/a.txt
    git rev-parse HEAD >.git/worktrees/busy/MERGE_HEAD; echo hers >../right/new.txt; tagout -C ../right --agent alice record new.txt`;
  world.must("human", "sh", "-ec", script);
  await go("Worktrees");
  await page.getByRole("cell", { name: "busy and left: not compared" }).waitFor();
  assert.match(await page.getByRole("region", { name: "Conflict in a.txt" }).innerText(), /left\s+deletes or moves the file\s+right\s+changes/);
  await go("Files");
  await page.getByRole("link", { name: "new.txt" }).click();
  assert.match(await page.locator(".hunk").innerText(), /alice\s+1\s+hers/);
});

withPage("every list is searched whole, in any letter case", async ({ world, server, page, go }) => {
  for (let number = 100; number < 230; number++) {
    await server.call("lock_resource", { agent: "alice", name: `lock${number}` });
    world.write(`f${number}.txt`, "line\n");
  }
  world.tagout("alice", "record", ".");
  await server.call("push_task", { agent: "alice", name: "Überarbeite die Suche" });
  for (const body of ["first", "second"]) await server.call("send_message", { agent: "alice", to: "human", body });
  const searches = [["Locks and tasks", "K229", "lock229"], ["Locks and tasks", "überarbeite", "Überarbeite"], ["Files", "f229", "f229.txt"], ["Mail", "second", "second"]];
  for (const [view, filter, found] of searches) {
    await go(view);
    await page.getByRole("heading", { name: view, level: 1 }).waitFor();
    await page.getByRole("searchbox").fill(filter);
    await page.getByText("Show more").waitFor({ state: "detached" });
    await page.getByRole("main").getByText(found).waitFor();
  }
  await page.getByRole("main").getByText("first").waitFor({ state: "detached" });
});

withPage("on a phone a task's name and id, and a row's button, are whole", async ({ world, page, button, go }) => {
  world.tagout("alice", "reserve", "a.txt");
  world.tagout("alice", "task", "push", "Translate every one of the error pages into German");
  const isWhole = (cell) => cell.scrollWidth <= cell.clientWidth;
  const { x, width } = await button("Release a.txt").boundingBox();
  assert.ok(x + width <= 390 && (await page.getByRole("cell", { name: "Release a.txt" }).evaluate(isWhole)));
  await go("Locks and tasks");
  assert.ok(await page.getByRole("cell", { name: /^Translate.*task-1$/ }).evaluate(isWhole));
}, { viewport: { width: 390, height: 844 } });
