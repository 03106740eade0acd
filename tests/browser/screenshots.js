// Photographs every view with no agent and with ten, in light, dark and at phone width: node screenshots.js FOLDER
// docs/dashboard.png is its busy-light-overview.png.

import path from "node:path";

import { World } from "../mcp/world.js";
import { launch, openDashboard } from "./browser.js";

const CART = `import { Money } from "../money";

export interface Item {
  sku: string;
  price: Money;
  quantity: number;
}

export function total(items: Item[]): Money {
  let sum = Money.zero();
  for (const item of items) {
    sum = sum.plus(item.price.times(item.quantity));
  }
  return sum;
}
`;
const COUPONS = `export function discount(sum: Money, coupon?: Coupon): Money {
  if (!coupon || coupon.expiresAt < new Date()) {
    return Money.zero();
  }
  return sum.percent(coupon.percent);
}

`;
const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");

async function stage(world, { call }) {
  let minutesAgo = 14;
  const later = () => world.setClock(-60 * (minutesAgo = Math.max(0, minutesAgo - 1.3)));
  const reserve = (agent, pattern, reason, more) => (later(), call("reserve_files", { agent, patterns: [pattern], reason, ttl_minutes: 20, ...more }));
  later();
  const tasks = {
    "brisk-otter": "Add coupon codes to the checkout",
    "calm-heron": "Charge sales tax by region",
    "keen-lynx": "Move sessions from cookies to signed tokens",
    "sunny-wren": "Document the public API",
    "bold-marten": "Cover the payment retries with tests",
    "tidy-finch": "Upgrade the date library",
    "swift-ibis": "Count quantities in whole packs",
    "merry-vole": "Limit the items in a cart",
    "noble-crane": "Speed up the product search",
    "quiet-moose": "Translate the order emails",
  };
  for (const [name, task] of Object.entries(tasks)) await call("register_agent", { name, task });

  const withCoupons = CART.replace("export function total(items: Item[])", `${COUPONS}export function total(items: Item[], coupon?: Coupon)`)
    .replace('money";\n', 'money";\nimport { Coupon } from "./coupon";\n')
    .replace("return sum;", "return sum.minus(discount(sum, coupon));");
  world.edit("brisk-otter", "src/checkout/cart.ts", withCoupons);
  world.edit("brisk-otter", "src/checkout/coupon.ts", "export interface Coupon {\n  code: string;\n  percent: number;\n  expiresAt: Date;\n}\n");
  const withTax = withCoupons.replace("  quantity: number;\n", "  quantity: number;\n  taxable: boolean;\n").replace("coupon));", "coupon)).plus(tax(items));");
  world.edit("calm-heron", "src/checkout/cart.ts", `${withTax}\nfunction tax(items: Item[]): Money {\n  const taxed = items.filter((item) => item.taxable);\n  return Money.sum(taxed.map((item) => item.price)).percent(RATE);\n}\n`);
  world.edit("keen-lynx", "src/auth/token.ts", lines(86, (n) => `export const claim${n} = ${n};`));
  world.edit("keen-lynx", "src/auth/session.ts", "export { sign, verify } from './token';\n");
  world.edit("sunny-wren", "docs/api.md", lines(142, (n) => `Route ${n}.`));
  world.edit("bold-marten", "tests/retry.test.ts", lines(58, (n) => `test("retry ${n}");`));

  for (const [agent, branch, line] of [["swift-ibis", "packs", "  packs: number;"], ["merry-vole", "cart-limit", "  quantity: UpToTen;"]]) {
    world.must("human", "git", "worktree", "add", "-q", `../${branch}`);
    world.tagout(agent, "-C", `../${branch}`, "record", "--before", "src/checkout/cart.ts");
    world.write(`../${branch}/src/checkout/cart.ts`, CART.replace("  sku: string;", `  sku: string;\n${line}`));
    world.tagout(agent, "-C", `../${branch}`, "record", "src/checkout/cart.ts");
  }
  world.edit("noble-crane", "src/search/index.ts", lines(24, (n) => `export const shard${n} = ${n};`));
  world.must("human", "rm", "src/search/index.ts");

  await reserve("sunny-wren", "docs/**", "write the API reference");
  await reserve("keen-lynx", "src/auth/**", "replace the session store", { ttl_minutes: 30 });
  await reserve("bold-marten", "tests/retry.test.ts", "cover the back-off", { ttl_minutes: 12 });
  await reserve("bold-marten", "src/payments/*.ts", "reading for the tests", { exclusive: false });
  await reserve("brisk-otter", "src/pricing/**", "apply discounts before rounding", { ttl_minutes: 15 });
  await reserve("calm-heron", "src/tax/rates.{ts,json}", "add the regional rates");
  later();
  await call("send_message", { agent: "keen-lynx", to: "human", body: "Should old sessions stay valid after the switch?\nI can keep both for a week." });
  await call("send_message", { agent: "brisk-otter", to: "calm-heron", body: "total() takes a coupon now. Tax goes on top of the discounted sum." });
  await call("lock_resource", { agent: "bold-marten", name: "test-database", reason: "run the retry tests" });
  for (const name of ["Translate the error pages", "Remove the old feature flags", "Profile the search"]) await call("push_task", { agent: "keen-lynx", name });
  await call("push_task", { agent: "keen-lynx", name: "Release the new checkout", after: ["task-1", "task-2"] });
  await call("claim_next_task", { agent: "sunny-wren", lease_seconds: 900 });
  world.setClock(0);
  await call("negotiate_release", { agent: "tidy-finch", file: "src/auth/expiry.ts", reason: "one import to rename" });
  await call("reserve_files", { agent: "calm-heron", patterns: ["src/pricing/round.ts"], reason: "round after tax", wait_seconds: 0.01 });
}

async function photograph(server, scene) {
  const looks = { light: { colorScheme: "light" }, dark: { colorScheme: "dark" }, phone: { viewport: { width: 390, height: 844 } } };
  for (const [look, options] of Object.entries(looks)) {
    const { page } = await openDashboard(browser, server, { deviceScaleFactor: 1.5, ...options });
    const shoot = async (name) => {
      await page.waitForTimeout(200);
      await page.getByText(/Loading…|Working out/).waitFor({ state: "detached" });
      await page.screenshot({ path: path.join(folder, `${scene}-${look}-${name}.png`) });
    };
    for (const view of ["overview", "reservations", "files/src%2Fcheckout%2Fcart.ts", "mail", "board", "timeline", "turns", "worktrees", "review", "work"]) {
      await page.evaluate((hash) => (location.hash = hash), view);
      await shoot(view.split("/")[0]);
    }
    for (const [name, button] of scene === "busy" ? [["revert", "Revert brisk-otter"], ["restore", "Restore undo-1"]] : []) {
      await page.getByRole("button", { name: button }).click();
      await shoot(name);
      await page.keyboard.press("Escape");
    }
    await page.context().close();
  }
}

const folder = process.argv[2] ?? ".";
const world = new World({ "src/checkout/cart.ts": CART, "src/auth/session.ts": lines(31, (n) => `const cookie${n} = ${n};`) }, "storefront");
const browser = await launch();
try {
  const server = await world.serve();
  await photograph(server, "empty");
  await stage(world, server);
  await photograph(server, "busy");
} finally {
  await browser.close();
  await world.close();
}
