"""The report, in headless Chromium."""

import unittest

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from terminal import AWKWARD, BUILD, GEMM, Terminal


def open_browser():
    options = webdriver.ChromeOptions()
    for flag in [
        "headless=new",
        "no-sandbox",
        "disable-dev-shm-usage",
        "window-size=1360,1000",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


class Page(Terminal):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(open_browser())

    def tearDown(self):
        self.assertEqual(
            [entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"], []
        )
        self.assertEqual(
            self.browser.execute_script("return performance.getEntriesByType('resource')"), []
        )

    def invent(self, networks=0):
        self.hone("a.db", "70", "12", str(networks), "5", program=BUILD / "tests/invent_history")

    def open(self):
        self.hone("report", "--db=a.db", "--out=page")
        self.browser.get((self.folder / "page/index.html").as_uri())

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [each.text for each in self.browser.find_elements(By.CSS_SELECTOR, selector)]

    def centre(self, selector):
        found = self.find(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def test_the_first_screen_has_the_verdict_the_regressions_and_the_devices(self):
        self.invent()
        self.open()
        self.assertEqual(self.find("h1").text, "3 regressions, 1 device dead")
        self.assertEqual(
            self.texts("#units .pill"), ["1 slower", "dead", "1 slower", "fine", "1 slower"]
        )
        self.assertEqual(sorted(self.texts(".news .pill")), ["drift", "driver", "source"])
        box = self.find("#news").rect
        self.assertLess(box["y"] + box["height"], self.browser.execute_script("return innerHeight"))

    def test_the_filter_sorting_and_charts_work(self):
        self.invent()
        self.open()
        self.centre("#benchmarks input").send_keys("PHONE-2 kernel=1 default")
        self.assertEqual(self.texts("#benchmarks td:nth-child(2)"), ["phone-2 · opencl"] * 4)
        for is_falling in [False, True]:
            self.centre("#benchmarks th:nth-child(5) button").click()
            times = [
                float(text.removesuffix(" µs"))
                for text in self.texts("#benchmarks td:nth-child(5)")
            ]
            self.assertEqual(times, sorted(times, reverse=is_falling))
        self.centre("#benchmarks tbody tr").click()
        self.assertIn("phone-2", self.find("#history-title").text)

        self.centre(".news").click()
        self.assertIn("the source of tiled changed", self.find("#history-story").text)
        chart = "Chart.getChart('history-chart')"
        self.assertEqual(
            self.browser.execute_script("return news[0].changes"), [[44, "choice"], [67, "source"]]
        )
        webdriver.ActionChains(self.browser).move_to_element(
            self.centre("#history-chart")
        ).perform()
        tip = WebDriverWait(self.browser, 30).until(
            lambda page: page.execute_script(f"return {chart}.tooltip.body")
        )
        self.assertRegex(tip[0]["lines"][0], r"^tuned: [\d.]+ [mµ]s$")

        Select(self.centre("#trials select.device")).select_by_visible_text("phone-1 · opencl")
        self.assertIn("GFLOP/s", self.find("#roofline-story").text)
        self.assertEqual(self.texts(".map th")[0], "group_y \\ group_x")
        self.centre(".map button").click()
        self.assertIn(
            "--backend opencl --config 'tiled group_x=2 group_y=2 tile_rows=4'",
            self.find("#trials-command").text,
        )
        self.assertEqual(len(self.texts("#sides th")), 11)

    def test_it_opens_on_networks_by_devices_and_leads_to_their_steps(self):
        self.invent(3)
        self.open()
        self.assertEqual(len(self.texts("#fleet button")), 15)
        self.assertLess(self.find("#fleet").rect["y"], 200)
        self.centre("#fleet button.bad").click()
        self.assertEqual(Select(self.find("#network-name")).first_selected_option.text, "detector")
        self.assertIn("the model changed", self.find("#network-story").text)
        self.assertIn("runs 33 times, was 4", self.texts("#network-causes p")[0])
        self.assertIn("runs 4 → 33", self.texts("#pair-table tbody tr")[0])
        shares = [float(text[:-1]) for text in self.texts("#steps-table td:nth-child(1)")]
        self.assertEqual(shares, sorted(shares, reverse=True))
        self.assertAlmostEqual(sum(shares), 100, delta=3)
        before = self.find("#pair-story").text
        Select(self.centre("#pair select")).select_by_visible_text("server · cpu")
        self.assertNotEqual(self.find("#pair-story").text, before)
        self.assertIn("another config", self.find("#pair-table").text)

    def test_nothing_is_wider_than_a_phone(self):
        self.invent(3)
        size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.open()
        self.assertLessEqual(self.browser.execute_script("return document.body.scrollWidth"), 360)

    def test_names_stay_text(self):
        self.invent(2)
        self.query("UPDATE step_nodes SET name = name || ?", "<!--<script>" + AWKWARD)
        self.open()
        self.assertIn(AWKWARD, self.find("#network-causes").text)
        for table, column in [
            ("runs", "label"),
            ("runs", "message"),
            ("models", "name"),
            ("setups", "driver"),
        ]:
            self.query(f"UPDATE {table} SET {column} = {column} || ?", "<!--<script>" + AWKWARD)
        self.open()
        self.assertIn(AWKWARD, self.find("#units").text)
        self.assertIn(AWKWARD, self.find("#news").text)
        self.assertEqual(self.texts("img"), [])

    def test_a_database_that_has_only_been_tuned_or_has_only_a_dead_run_has_a_page(self):
        self.hone("tune", GEMM, "--db=a.db", "--backend=cpu", "--trials=5")
        self.open()
        self.assertEqual(self.find("h1").text, "1 tuned layer, and no nightly run yet")
        self.assertTrue(self.texts(".map button"))
        (self.folder / "a.db").unlink()
        self.hone(
            "nightly", GEMM, "--db=a.db", "--target=adb://phone", status=5, PATH=str(self.folder)
        )
        self.open()
        self.assertEqual(self.texts("#units .pill"), ["dead"])


if __name__ == "__main__":
    unittest.main()
