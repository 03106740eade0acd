// The dashboard, used as a person uses it.

import assert from "node:assert/strict";

import { eventually } from "../mcp/world.js";
import { BASE, withPage } from "./page.js";

withPage("a reservation appears without a reload, counts down, and can be released", async ({ world, page, button }) => {
  // With the page's timers stopped it cannot poll, so only the event stream can bring the news.
  const timersStopped = await page.addInitScript(() => (window.setInterval = () => 0));
  await page.reload();
  await page.getByText("No file is reserved.").waitFor();
  world.tagout("alice", "reserve", "src/**", "--reason", "split the parser");
  const row = page.getByRole("row").filter({ hasText: "src/**" });
  assert.match(await row.innerText(), /alice\s+split the parser\s+1\dm \d\ds/);

  await timersStopped.dispose();
  await page.reload();
  const first = await row.locator("time").innerText();
  await eventually("the time left changes", async () => (await row.locator("time").innerText()) !== first);
  world.run("bob", "tagout", "negotiate", "src/a.rs", "--reason", "one line");
  await page.getByRole("region", { name: "Waiting" }).getByText("bob waits on alice").waitFor();
  await page.getByRole("region", { name: "Negotiations" }).getByText("bob asks alice").waitFor();

  await button("Release src/**").click();
  await button("Release").click();
  await row.waitFor({ state: "detached" });
  assert.match(world.must("alice", "tagout", "inbox"), /human took it away/);
});

withPage("a revert is previewed, applied and restored", async ({ world, page, button, go, dialog }) => {
  const alices = BASE.replace("two\n", "TWO BY ALICE\n");
  world.edit("alice", "a.txt", alices);
  world.edit("bob", "a.txt", `${alices}eight\n`);

  await go("Files");
  await page.getByRole("link", { name: "a.txt" }).click();
  const hunk = (text) => page.locator(".hunk").filter({ hasText: text });
  assert.match(await hunk("TWO BY ALICE").innerText(), /^alice\s+2\s+TWO BY ALICE\s*$/);
  assert.match(await hunk("eight").innerText(), /^bob\s+8\s+eight\s*$/);
  const colours = ["one", "TWO BY ALICE", "eight"].map((text) => hunk(text).evaluate((node) => getComputedStyle(node).backgroundColor));
  assert.equal(new Set(await Promise.all(colours)).size, 3);

  await go("Work");
  await button("Revert alice").click();
  assert.equal((await dialog.locator(".removed").innerText()).trim(), "-TWO BY ALICE");
  assert.equal((await dialog.locator(".added").innerText()).trim(), "+two");
  assert.equal(world.read("a.txt"), `${alices}eight\n`);
  await button("Apply the revert").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), `${BASE}eight\n`);

  await page.getByRole("button", { name: /^Restore / }).click();
  await dialog.locator(".added").getByText("+TWO BY ALICE").waitFor();
  await button("Restore").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), `${alices}eight\n`);
});

withPage("a conflict is shown, and the mode decides what is reverted", async ({ world, page, button, dialog }) => {
  world.edit("alice", "a.txt", `${BASE}return price\n`);
  world.edit("alice", "new.txt", "alice's own\n");
  world.edit("bob", "a.txt", `${BASE}return price + tax\n`);
  await button("Revert alice").click();
  await dialog.getByRole("region", { name: /^Conflict in a\.txt/ }).getByText("return price + tax").waitFor();
  assert.equal(await button("Apply the revert").isDisabled(), true);

  await page.getByRole("radio", { name: /Clean files/ }).check();
  await button("Apply the revert").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), `${BASE}return price + tax\n`);
  assert.throws(() => world.read("new.txt"), { code: "ENOENT" });
});

withPage("a held file stops a revert until the person goes ahead, and no reservation changes", async ({ world, button, dialog }) => {
  world.edit("alice", "a.txt", `${BASE}eight\n`);
  world.tagout("bob", "reserve", "a.txt");
  world.tagout("carol", "negotiate", "a.txt");
  await button("Revert alice").click();
  await dialog.getByText("bob holds a.txt").waitFor();
  assert.equal(await button("Apply the revert").isDisabled(), true);
  await button("Go ahead anyway").click();
  await button("Apply the revert").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), BASE);
  assert.deepEqual(world.tagout("human", "status").agents.flatMap((one) => one.holds.map(() => one.name)), ["bob"]);
});

withPage("a revert that changed since its preview is shown again, not applied", async ({ world, button, dialog }) => {
  world.edit("alice", "a.txt", `${BASE}seen\n`);
  await button("Revert alice").click();
  await dialog.getByText("-seen").waitFor();
  world.edit("alice", "a.txt", `${BASE}seen\nunseen\n`);
  await button("Apply the revert").click();
  await dialog.getByRole("alert").waitFor();
  await dialog.getByText("-unseen").waitFor();
  assert.equal(await button("Apply the revert").isDisabled(), true);
  await button("I have read the new plan").click();
  assert.equal(await button("Apply the revert").isDisabled(), false);
  assert.equal(world.read("a.txt"), `${BASE}seen\nunseen\n`);
});

withPage("the keyboard alone filters, writes to an agent, and keeps its place through updates", async ({ world, page, button, dialog }) => {
  world.tagout("alice", "send", "human", "which branch?");
  await page.keyboard.press("5");
  await page.getByText("which branch?").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("1 br");
  assert.equal(await page.getByRole("searchbox").inputValue(), "1 br");
  for (const _ of ["New message", "Mark as read", "Reply"]) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.keyboard.type("use ");
  world.tagout("bob", "send", "human", "meanwhile, 1 branch more");
  await page.getByText("meanwhile").waitFor();
  await page.keyboard.type("main");
  await page.keyboard.press("Control+Enter");
  await dialog.waitFor({ state: "hidden" });
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Reply to alice");
  const [reply] = world.tagout("alice", "inbox").messages;
  assert.deepEqual([reply.from, reply.body, reply.thread_id], ["human", "use main", "thread-1"]);

  await button("Mark as read").click();
  await page.getByRole("region", { name: "For you" }).waitFor({ state: "detached" });
});

withPage("locks and tasks are live, and a lock can be released", async ({ server, page, button, go }) => {
  await go("Locks and tasks");
  await page.getByText("No locks.").waitFor();
  await server.call("lock_resource", { agent: "alice", name: "database", reason: "migrate" });
  await server.call("push_task", { agent: "alice", name: "write docs" });
  await server.call("claim_next_task", { agent: "bob" });
  await page.getByRole("row", { name: /write docs.*claimed.*bob/ }).waitFor();
  await button("Release database").click();
  await button("Release").click();
  await button("Release database").waitFor({ state: "detached" });
  assert.equal((await server.call("lock_resource", { agent: "bob", name: "database" })).granted, true);
});

withPage("what agents write stays text in every view", async ({ world, server, page, button, go, dialog }) => {
  const text = "<img src=x onerror=alert(1)><b>&amp;";
  const file = `${text} #?+%.txt`;
  await server.call("register_agent", { name: "alice", task: text });
  world.edit("alice", file, `${text}\n\u202ereversed\n`);
  await server.call("reserve_files", { agent: "alice", patterns: [`x${text}`], reason: text });
  await server.call("send_message", { agent: "alice", to: "human", body: text });
  await server.call("push_task", { agent: "alice", name: text });
  const assertPlain = async (place) => {
    await place.getByText(text).first().waitFor();
    assert.equal(await place.locator("img, b").count(), 0);
  };
  world.tagout("alice", "task", "claim");
  world.must("human", "git", "worktree", "add", "-q", "../other");
  world.write(`../other/${file}`, `other ${text}\n`);
  for (const view of ["Reservations", "Overview", "Mail", "Locks and tasks", "Timeline", "Turns", "Worktrees", "Work", "Files"]) {
    await go(view);
    await page.getByRole("heading", { name: view, level: 1 }).waitFor();
    await assertPlain(page.getByRole("main"));
  }
  await page.getByRole("link", { name: file }).click();
  await assertPlain(page.locator(".code"));
  await page.getByText("<U+202E>reversed").waitFor();
  await go("Work");
  await button("Revert alice").click();
  await assertPlain(dialog);
});

withPage("with 50 agents and 1,000 reservations the page stays small, and finds any one", async ({ server, page, go }) => {
  for (let agent = 0; agent < 50; agent++) {
    const patterns = Array.from({ length: 20 }, (_, file) => `area${agent}/file${file}.rs`);
    await server.call("reserve_files", { agent: `agent-${agent}`, patterns, reason: "load" });
  }
  await page.getByRole("link", { name: "All 1,000" }).waitFor();
  assert.equal(await page.locator(".agent-card").count(), 50);
  await go("Reservations");
  await page.getByText("Show more").waitFor();
  assert.equal(await page.locator("tbody tr").count(), 100);
  await page.getByRole("searchbox").fill("area3/file7.");
  assert.match(await page.locator("tbody").innerText(), /^area3\/file7\.rs\s+agent-3\s+load[^/]*$/);
});

withPage("the token leaves the address bar, and the page outlasts a restart of the server", async ({ world, server, page }) => {
  assert.equal(page.url(), `${server.url}/`);
  await server.stop();
  await page.getByText("Offline").waitFor();
  await page.getByRole("alert").getByText("another port").waitFor();
  world.tagout("alice", "reserve", "meanwhile.rs");
  await world.serve(new URL(server.url).port);
  await page.getByText("Live", { exact: true }).waitFor();
  await page.getByRole("cell", { name: "meanwhile.rs", exact: true }).waitFor();

  const otherTab = await page.context().newPage();
  await otherTab.goto(server.url);
  await otherTab.getByText("Open the link that tagout serve printed.").waitFor();
});

withPage("the theme follows the system until it is switched", async ({ page, button }) => {
  const brightness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await brightness()) < 50);
  await button("Light theme").click();
  await page.reload();
  await button("Dark theme").waitFor();
  assert.ok((await brightness()) > 200);
}, { colorScheme: "dark" });

withPage("the overview opens on what needs you, and each item is dealt with from there", async ({ world, page, button, dialog }) => {
  const needs = page.getByRole("region", { name: "Needs you" });
  await needs.getByText("Nothing needs you.").waitFor();
  world.edit("alice", "a.txt", `${BASE}eight\n`);
  world.write("a.txt", BASE);
  world.must("bob", "sh", "-ec", "tagout task push build; tagout task push ship --after task-1; tagout task claim; tagout task fail lease-1");
  await button("Restore: undo-1").click();
  await dialog.getByText("+eight").waitFor();
  await button("Restore").click();
  await button("Retry: task-1").click();
  await needs.getByText("Nothing needs you.").waitFor();
  assert.equal(world.read("a.txt"), `${BASE}eight\n`);
  await page.keyboard.press("6");
  await page.getByRole("row", { name: /ship.*pending.*task-1/ }).waitFor();
});

withPage("one turn is shown and reverted, and the other stays", async ({ world, page, button, dialog }) => {
  for (const [reason, text] of [["first", `zero\n${BASE}`], ["second", `zero\n${BASE}eight\n`]]) {
    world.tagout("alice", "reserve", "a.txt", "--reason", reason);
    world.write("a.txt", text);
    world.tagout("alice", "release", "--all");
  }
  await button("Turns of alice").click();
  await page.getByRole("listitem").filter({ hasText: "first" }).getByRole("button", { name: /^Diff/ }).click();
  assert.equal((await dialog.locator(".added").innerText()).trim(), "+zero");
  await button("Close").click();
  await button("Revert turn-1").click();
  await button("Apply the revert").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(world.read("a.txt"), `${BASE}eight\n`);
});

withPage("the grid shows who would conflict with whom", async ({ world, page, go }) => {
  for (const [branch, line] of [["left", "two"], ["right", "two"], ["apart", "six"]]) {
    world.must("human", "git", "worktree", "add", "-q", `../${branch}`);
    world.write(`../${branch}/a.txt`, BASE.replace(line, `by ${branch}`));
  }
  await go("Worktrees");
  await page.getByRole("cell", { name: "left and right: 1 conflict" }).waitFor();
  await page.getByRole("cell", { name: "apart and left: 0 conflicts" }).waitFor();
  assert.match(await page.getByRole("region", { name: "Conflict in a.txt" }).innerText(), /by left.*by right/s);
});

withPage("lines that are on a branch are shown as that", async ({ world, page, go }) => {
  world.tagout("alice", "reserve", "a.txt", "--reason", "Count on");
  world.write("a.txt", `${BASE}eight\n`);
  world.tagout("alice", "commit", "-m", "eight", "--branch", "<b>first");
  await page.getByRole("list", { name: "Branches" }).getByText("not pushed").waitFor();
  assert.match(await page.getByRole("list", { name: "Branches" }).innerText(), /<b>first.*alice.*a\.txt/s);
  await go("Turns");
  await page.getByText("on <b>first (not pushed)").waitFor();
  await page.getByRole("link", { name: "a.txt" }).click();
  await page.locator(".hunk.credited").getByText("<b>first").waitFor();
});

withPage("uncertain lines are marked, and settled", async ({ world, page, button, dialog }) => {
  world.tagout("alice", "reserve", "a.txt", "--ttl", "1m");
  world.setClock(120);
  world.write("a.txt", `${BASE}eight\n`);
  await button("See the lines: a.txt").click();
  await page.locator(".hunk.uncertain").getByText("eight").waitFor();
  await button("Settle uncertain lines…").click();
  await dialog.getByRole("radio", { name: "alice" }).check();
  await button("Settle").click();
  await page.locator(".hunk.uncertain").waitFor({ state: "detached" });
  assert.equal(world.tagout("human", "blame", "a.txt").hunks[1].certain, true);
});

withPage("settling and restoring act only on what was shown", async ({ world, page, button, dialog }) => {
  world.tagout("alice", "reserve", "a.txt", "--ttl", "1m");
  world.setClock(120);
  world.write("a.txt", `${BASE}eight\n`);
  await button("See the lines: a.txt").click();
  await button("Settle uncertain lines…").click();
  await dialog.getByRole("radio", { name: "alice" }).check();
  world.tagout("alice", "reserve", "a.txt", "--ttl", "1m");
  world.setClock(240);
  world.write("a.txt", `zero\n${BASE}eight\n`);
  await button("Settle").click();
  await dialog.waitFor({ state: "hidden" });
  assert.deepEqual(world.tagout("human", "blame", "a.txt").hunks.map((hunk) => hunk.certain), [false, true, true]);

  world.edit("bob", "new.txt", "one\n");
  world.must("human", "rm", "new.txt");
  world.tagout("bob", "send", "human", "Tests pass. May I push with --force?");
  await page.evaluate(() => (location.hash = "overview"));
  await page.getByRole("region", { name: "Needs you" }).getByText("May I push with --force?").waitFor();
  await button("Restore: undo-1").click();
  await dialog.getByText("+one").waitFor();
  world.write("new.txt", "another\n");
  await button("Restore").click();
  await dialog.getByText("The files have changed since the preview.").waitFor();
  assert.equal(world.read("new.txt"), "another\n");
});

withPage("a filter searches every row, and the count of mail is true", async ({ server, page, go }) => {
  for (let number = 0; number < 110; number++) {
    const name = `n${number}%`;
    await server.call("push_task", { agent: "alice", name });
    await server.call("send_message", { agent: "alice", to: number < 25 ? "human" : "alice", body: `about ${name}` });
  }
  await page.getByRole("navigation").getByText("25 new").waitFor();
  for (const [view, filter, found] of [["Timeline", "N0% pushed", "n0%"], ["Locks and tasks", "n109%", "n109%"], ["Mail", "n22%", "about n22%"]]) {
    await go(view);
    await page.getByRole("heading", { name: view, level: 1 }).waitFor();
    await page.getByRole("searchbox").fill(filter);
    await page.getByRole("main").getByText(found).waitFor();
    await page.getByText("Show more").waitFor({ state: "detached" });
  }
});

withPage("a lease that has ended, a deferral that has passed and an agent that has left are said to be so", async ({ world, page, button, go }) => {
  world.tagout("alice", "reserve", "a.txt");
  await button("Release a.txt").click();
  world.tagout("alice", "release", "--all");
  await button("Release").click();
  await page.getByText("alice no longer held a.txt").waitFor();

  world.must("alice", "sh", "-ec", "tagout reserve a.txt; tagout --agent bob negotiate a.txt; tagout respond thread-1 defer --eta 1m");
  world.must("carol", "sh", "-ec", "tagout send human goodbye; tagout leave");
  world.setClock(90);
  await go("Mail");
  await page.getByText("Past its promised time").waitFor();
  await page.getByText("carol has left").waitFor();
  await button("Reply to carol").waitFor();
});

withPage("a server that is suspended is not live, and a browser with no token gets a page", async ({ server, page }) => {
  process.kill(server.pid, "SIGSTOP");
  try {
    await page.getByText("Offline").waitFor();
    await page.getByRole("alert").getByText("Resume tagout serve").waitFor();
  } finally {
    process.kill(server.pid, "SIGCONT");
  }
  await page.getByText("Live", { exact: true }).waitFor();
  const stranger = await page.context().browser().newPage();
  await stranger.goto(server.url);
  await stranger.getByRole("heading", { name: "This address needs its token" }).waitFor();
  await stranger.close();
});

withPage("Enter opens the exact path, and a long path keeps its end", async ({ world, page, go }) => {
  const long = `lib/${"deep/".repeat(30)}a.txt`;
  world.edit("alice", long, "inner\n");
  await go("Files");
  const link = page.getByRole("link", { name: long });
  const isEndShown = await link.locator("bdi").evaluate((text) => {
    const [inner, outer] = [text, text.parentElement].map((node) => node.getBoundingClientRect());
    return inner.left < outer.left && inner.right <= outer.right + 1;
  });
  assert.ok(isEndShown);
  await page.getByRole("searchbox").fill("a.txt");
  await page.keyboard.press("Enter");
  await page.locator(".code").getByText("seven").waitFor();
});

withPage("a conflict is explained, a dialog has no advice for the command line, and Escape keeps a draft", async ({ world, page, button, dialog }) => {
  const [kept, body] = ["the first long line that was deleted\n", "the second long line that was deleted\n"];
  world.write("a.txt", `${kept}${body}${BASE}`);
  world.must("human", "git", "commit", "-qam", "more");
  world.edit("alice", "a.txt", BASE);
  world.edit("bob", "a.txt", `${kept}${BASE}`);
  await button("Revert alice").click();
  const conflict = await dialog.getByRole("region", { name: /^Conflict/ }).innerText();
  assert.match(conflict, /would be there twice.*alice deleted.*bob wrote again/s);
  assert.doesNotMatch(await dialog.innerText(), /tagout |--[a-z]|partial/);
  await page.keyboard.press("Escape");

  await button("Message alice").click();
  await page.keyboard.type("half a thought");
  await page.keyboard.press("Escape");
  await button("Message alice").click();
  assert.equal(await dialog.getByRole("textbox").inputValue(), "half a thought");
});

withPage("no view is wider than a phone", async ({ world, page, go }) => {
  world.edit("alice", `${"long-folder/".repeat(12)}a.txt`, `${"wide ".repeat(80)}\n`);
  world.must("alice", "sh", "-ec", `tagout reserve 'src/**' --reason '${"why ".repeat(40)}'; tagout send human ${"x".repeat(200)}; tagout task push t; tagout lock l`);
  await page.getByRole("navigation").getByText("1 new").waitFor();
  for (const view of ["Reservations", "Files", "Work", "Mail", "Locks and tasks", "Timeline", "Turns", "Worktrees", "Overview"]) {
    await go(view);
    await page.getByRole("heading", { name: view, level: 1 }).waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), view);
  }
}, { viewport: { width: 375, height: 700 } });
