// Drives the page in the browser that CHROMIUM names. With SCREENSHOTS set, it leaves pictures in that folder.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { serve, until } from "./server.js";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

function scenario(name, run, { env, ...options } = {}) {
  test(name, { timeout: 180_000 }, async (t) => {
    const server = await serve(t, env);
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, ...options });
    t.after(() => page.close());
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
    page.on("dialog", (dialog) => dialog.accept());
    await page.goto(server.url);
    const idle = () => page.locator("#messages[aria-busy=false]").waitFor({ state: "attached" });
    const user = {
      sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
      presses: (label) => page.getByRole("button", { name: label, exact: true }).last().press("Enter"),
      async says(text) {
        await idle();
        await page.getByRole("textbox", { name: "Message", exact: true }).fill(text);
        await page.keyboard.press("Enter");
      },
      async opens(tool) {
        await page.locator(".tool summary", { has: page.getByText(tool, { exact: true }) }).press("Enter");
        return page.getByRole("form", { name: `Call ${tool}` });
      },
      looks: (shot) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${shot}.png`) }),
      idle,
    };
    await run(page, user, server);
    assert.deepEqual(faults, []);
  });
}

scenario("a tool is called through its form, and a refusal is beside its field", async (page, user) => {
  await user.sees("Pay an amount out of the account.");
  await user.sees("destructive");
  const form = await user.opens("quote");
  await form.getByLabel("city").fill("Oslo");
  await form.getByLabel("floor").fill("12");
  await form.getByLabel("weights").fill('[1.5, "heavy"]');
  await user.presses("Call");
  const faultOf = (label) => form.locator(".field", { has: page.getByLabel(label) }).locator(".fault").innerText();
  await form.locator("[aria-invalid=true]").first().waitFor();
  assert.match(await faultOf("floor"), /got 12/);
  assert.match(await faultOf("speed"), /missing/);
  assert.match(await faultOf("weights"), /weights\[1\]/);
  assert.equal(await faultOf("city"), "");
  await user.looks("refusal");

  await form.getByLabel("speed").selectOption("Express");
  await form.getByLabel("weights").fill("[1.5]");
  await form.getByLabel("floor").fill("2");
  await page.keyboard.press("Enter");
  await user.sees("Oslo 2 true None [1.5]");
  assert.equal(await form.locator("[aria-invalid=true]").count(), 0);

  const add = await user.opens("add");
  await add.getByLabel("a", { exact: true }).fill("9007199254740992");
  await add.getByLabel("b", { exact: true }).fill("1");
  await page.keyboard.press("Enter");
  await user.sees("9007199254740993");
});

scenario("a call from a form waits for approval, and the keyboard alone does all of it", async (page, user, server) => {
  await user.sees("Add two numbers.");
  const tabTo = (selector) =>
    until(async () => {
      await page.keyboard.press("Tab");
      return page.locator(selector).evaluateAll((found) => found.includes(document.activeElement));
    });
  await tabTo('.tool:has-text("Pay an amount") summary');
  await page.keyboard.press("Enter");
  await tabTo("[name=euros]");
  await page.keyboard.type("5\n");
  await user.sees("+95");
  assert.deepEqual(server.payments(), []);
  await tabTo('button:text("Approve")');
  await page.keyboard.press("Enter");
  await user.sees("Paid 5.");

  await tabTo("#prompt");
  await page.keyboard.type('call pay {"euros": 7}\n');
  await user.idle();
  await tabTo('[aria-label="Why you deny it"]');
  await page.keyboard.type("Too much\n");
  await user.sees(/did not run. Too much/);
  assert.deepEqual(server.payments(), ["paid 5"]);
});

for (const [look, options] of Object.entries({
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  narrow: { viewport: { width: 360, height: 720 } },
})) {
  scenario(
    `a chat with progress, an approval and its cost outlasts a restart (${look})`,
    async (page, user, server) => {
      await user.says("call import {}");
      await user.sees("Reading");
      await page.reload();
      await user.sees("Reading");
      server.note("go");
      await user.sees("$0.0022");
      await user.says('call pay {"euros": 5}');
      await user.sees("+95");
      await server.restart();
      await page.reload();
      await user.sees("+95");
      await user.idle();
      await user.looks(`approval-${look}`);
      assert.ok(await page.locator("html, #scroll").evaluateAll((all) => all.every((it) => it.scrollWidth <= it.clientWidth)));
      const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.equal(background === "rgb(255, 255, 255)", look !== "dark");
      await user.presses("Approve");
      await user.sees("Paid 5.");
      assert.deepEqual(server.payments(), ["paid 5"]);
      if (look === "narrow") await user.presses("Tools");
      await user.sees("Add two numbers.");
      await user.looks(`done-${look}`);
    },
    options,
  );
}

scenario("a question, a form and a tool of the client's are answered", async (page, user) => {
  for (const call of ['ask_user {"question": "Which size?"}', "locate {}"]) {
    await user.says(`call ${call}`);
    await page.getByLabel("Your answer").fill(`about ${call.length}`);
    await user.idle();
    await page.keyboard.press("Enter");
    await page.locator(".message > p", { hasText: `about ${call.length}` }).waitFor();
  }
  await user.says("call ship {}");
  await page.getByLabel("city").fill("Oslo");
  await page.getByLabel("floor").fill("12");
  await user.idle();
  await user.presses("Answer");
  await page.locator("[name=floor][aria-invalid=true]").waitFor();
  await user.looks("form");
  await page.getByLabel("floor").fill("3");
  await user.presses("Answer");
  await user.sees("Sent to floor 3 in Oslo.");
});

scenario("a turn is stopped, edited, regenerated and tried again, and a conversation erased", async (page, user, server) => {
  await user.says("wait for-ever");
  await user.sees("One moment");
  await user.presses("Stop");
  await user.sees("Stopped");
  await user.presses("Edit");
  await page.getByRole("textbox", { name: "Your message" }).fill("fail");
  await page.keyboard.press("Enter");
  await user.sees("quota");
  server.note("recovered");
  await user.presses("Try again");
  await user.sees("You said: fail");
  await user.presses("Regenerate");
  await page.locator("#files").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("abc") });
  await user.sees("notes.txt");
  await user.says("Read: ");
  await user.sees("[text/plain of 3 bytes]");
  assert.equal(await page.locator(".message").count(), 4);

  const id = await page.getByLabel("Conversation").inputValue();
  await user.presses("New");
  await user.sees("Ask for something");
  await page.getByLabel("Conversation").selectOption(id);
  await user.sees("You said: fail");
  await user.presses("Delete");
  await user.sees("Ask for something");
  assert.deepEqual(await (await fetch(`${server.url}api/chat`)).json(), []);
});

scenario("text from a model or a tool stays text", async (page, user) => {
  await user.sees("Give <b>text</b> back");
  await user.says(`call echo ${JSON.stringify({ text: `${MARKUP}\u202e` })}`);
  await page.locator(".message > p", { hasText: MARKUP }).waitFor();
  await user.idle();
  await page.locator(".call summary").press("Enter");
  await user.sees("\\u{202e}");
  assert.equal(await page.locator("main :is(script, b, img[src=x])").count(), 0);
  assert.equal(await page.title(), "Tools and chat");
});

scenario(
  "a server with a token asks for it",
  async (page, user) => {
    await page.getByLabel("This server needs its token.").locator("input").fill("sesame");
    await page.keyboard.press("Enter");
    await user.sees("Add two numbers.");
  },
  { env: { CHAT_BEARER_TOKEN: "sesame" } },
);
