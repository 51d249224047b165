"""The web page, in Chromium. Its screenshots go into the build folder."""

from agents import scripted
from harness import BUILD, use
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from served import TOKEN, ServedCase
from workspace import GitCase

MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
WORK = f"""emit('agent.tokens', input=41200, output=1830); say(delegate('say("The tests pass.")'))
say({MARKUP!r}); say('steered ' + hear()['text']); hear()"""


class Page(ServedCase, GitCase):
    def setUp(self):
        super().setUp()
        notes = self.plug("notes", "ctx.onSignal('note', function(it) trace(it.word) end); next()")
        links = use("worktree"), use("ports", names=["web"]), use(notes)
        self.config(*links, agent=scripted(delegate=True))
        self.serve()
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for flag in (
            "headless",
            "no-sandbox",
            "disable-gpu",
            "disable-dev-shm-usage",
            "window-size=1360,1150",
        ):
            options.add_argument(f"--{flag}")
        self.browser = webdriver.Chrome(options=options, service=Service("/usr/bin/chromedriver"))
        self.addCleanup(self.browser.quit)

    def text(self, id):
        return self.browser.execute_script(
            "return document.getElementById(arguments[0]).innerText", id
        )

    def shows(self, id, *parts):
        self.wait_for(
            lambda: all(part in self.text(id) for part in parts), what=lambda: self.text(id)
        )

    def use(self, id, keys=None):
        control = self.browser.find_element("id", id)
        self.wait_for(control.is_displayed)
        control.send_keys(keys) if keys else control.click()

    def photograph(self):
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.browser.save_screenshot(str(BUILD / f"page-{scheme}.png"))

    def test_an_operator_follows_a_session_and_acts_on_it(self):
        self.post("?wait=true", {"id": "bump-deps", "prompt": "say('Done.')"})
        self.post("", {"id": "fix-login", "prompt": WORK}, status=202)
        self.browser.get(f"{self.url}/#token={TOKEN}")
        shown = self.event("fix-login", "child.finished") and self.show("fix-login")["outputs"]
        self.shows(
            "sessions", shown["worktree"]["branch"], f"web:{shown['ports']['web']}", "43,030"
        )
        self.assertNotIn(TOKEN, self.browser.current_url)
        self.browser.execute_script("document.querySelector('a[href=\"#fix-login\"]').click()")
        self.shows("output", MARKUP)
        self.shows("facts", "fix-login.1")
        self.shows("runs", "1. start", "worktree", "notes", "agent")
        self.assertEqual(self.browser.find_elements("css selector", "img, #output *"), [])
        self.photograph()

        self.restart()
        self.use("text", "left\n")
        self.shows("output", "steered left")
        self.assertEqual(self.text("output").count(MARKUP), 1)
        self.use("name", "note")
        self.use("payload", '{"word": "hello"}\n')
        self.event("fix-login", "signal.received")
        self.assertEqual(self.trace(), ["hello"])
        self.post("/fix-login/message", {"text": "hear()"})
        self.use("release")
        self.event("fix-login", "session.released")
        self.use("stop")
        self.shows("title", "paused")
        self.use("teardown")
        self.browser.switch_to.alert.accept()
        self.shows("title", "ended")

    def test_it_asks_for_the_token(self):
        self.post("?wait=true", {"id": "s"})
        self.browser.get(self.url)
        self.use("token", f"{TOKEN}\n")
        self.shows("sessions", "paused")
