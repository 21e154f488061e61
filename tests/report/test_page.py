"""The page, in a real browser."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import amiss
from amiss.samples import correlation_break, faulty_orders, normal_orders

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each is short enough to survive a chart's shortest label far enough to be markup.
SCRIPT, CLOSING, LINK = "<script>hit=1</script>", "</script><u>x", '<a href="x">y</a>'
FILE_NAME = "<script>hit=1<img src=x onerror=hit=1>.csv"


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, or the report of a result. Any complaint or request fails the test."""
    page, complaints = browser.new_page(viewport={"width": 1000, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
    path = tmp_path / "report.html"

    def open_report(result=None):
        if result is not None:
            result.report(path)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        return page

    yield open_report
    page.close()
    assert complaints == []


def chart(page, name):
    found = page.locator(f'[data-name="{name}"]')
    found.scroll_into_view_if_needed()
    return found


def x_range(page, name):
    return chart(page, name).evaluate("c => c.layout.xaxis.range.map(t => isNaN(t) ? Date.parse(t) : t)")


def listed(page):
    return page.locator("tbody[data-row]:visible").evaluate_all("bodies => bodies.map(body => +body.dataset.row)")


def tooltip(page, name, across=0.5, down=0.5):
    box = chart(page, name).locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    return chart(page, name).locator(".hovertext").first


def assert_inert(page):
    assert page.evaluate("window.hit") is None
    assert page.locator("main a, main img, main script:not([type='application/json'])").count() == 0


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)


def test_a_tables_rows_can_be_sorted_searched_and_chosen(opened):
    found = amiss.scan(faulty_orders(), reference=normal_orders(), method="kmeans")
    page = opened(found)
    expect(page.locator("h1")).to_have_text(f"{found.rows['is_anomaly'].sum()} unusual rows")
    assert page.locator(".reason").all_inner_texts()[:4] == found.top(4)["reason"].to_list()
    assert listed(page) == found.top(15)["row"].to_list()

    page.get_by_role("button", name="Show all").click()
    everything = listed(page)
    assert len(everything) == 200
    for falling in (False, True):
        page.locator("th", has_text="Row").click()
        assert listed(page) == sorted(everything, reverse=falling)

    page.get_by_role("searchbox").fill("a21500")
    assert listed(page) == [1500]
    page.locator("tbody[data-row='1500'] tr").click()
    cells = page.locator(".detail .cells > div:not(.head)")
    expect(cells).to_have_count(7)
    name, observed, _, normal = cells.first.locator("> span").all_inner_texts()
    assert (name, observed, normal) == ("delivery_days", "41", "1 to 6")

    chart(page, "map").evaluate("c => c.emit('plotly_click', {points: [{customdata: 211}]})")
    expect(page.locator("tbody[data-row='211'] .detail")).to_contain_text("amount")
    assert_fits_a_phone(page)


def test_a_timeline_zooms_with_its_heat_map_and_fits_on_paper(opened):
    sensors = correlation_break(12, 3000, 3, slice(2200, 2500))
    page = opened(amiss.scan(sensors[1500:], reference=sensors[:1500], method="graph"))
    expect(page.locator(".reason").first).to_contain_text("sensor_3 stopped moving with")
    for name in ("event 1", "normal window", "anomalous window", "correlations", "dendrogram"):
        assert chart(page, name).locator(".trace").count()

    whole = x_range(page, "scores")
    box = chart(page, "scores").locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 50, steps=3)
    page.mouse.up()
    expect(chart(page, "columns")).to_have_js_property("layout.xaxis.autorange", False)
    assert np.ptp(x_range(page, "scores")) == pytest.approx(0.2 * np.ptp(whole), rel=0.05)
    assert x_range(page, "columns") == x_range(page, "scores")

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(chart(page, "scores").locator("svg.main-svg").first).to_have_attribute("width", "680")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert_fits_a_phone(page)


def test_markup_in_a_table_stays_text(opened, tmp_path):
    orders = faulty_orders().with_columns(pl.col("product").replace({"lamp": CLOSING, "desk": LINK}))
    orders[211, "order_id"] = orders[1033, "region"] = SCRIPT
    orders.rename({"amount": SCRIPT, "weight_kg": LINK}).write_csv(tmp_path / FILE_NAME)
    page = opened(amiss.scan(tmp_path / FILE_NAME, method="kmeans"))
    page.locator("tbody[data-row='211'] tr").click()
    assert FILE_NAME in page.title()
    expect(page.locator(".source")).to_contain_text(FILE_NAME)
    for text in (SCRIPT, LINK):
        expect(page.locator(".detail")).to_contain_text(text)
        expect(chart(page, "centres")).to_contain_text(text[:17])
    expect(chart(page, "centres")).to_contain_text(CLOSING[:11])
    assert_inert(page)


def test_markup_in_a_series_stays_text_in_labels_and_tooltips(opened):
    names = {"sensor_0": LINK, "sensor_1": SCRIPT, "sensor_2": CLOSING}
    sensors = correlation_break(6, 2400, 0, slice(1800, 2100)).rename(names).with_columns(site=pl.lit(LINK))
    page = opened(amiss.scan(sensors[1200:], reference=sensors[:1200], method="graph", by="site"))
    for name in ("columns", "dendrogram", "normal window"):
        for text in names.values():
            expect(chart(page, name)).to_contain_text(text[:17])
    expect(chart(page, "event 1")).to_contain_text(LINK)
    expect(tooltip(page, "columns", down=0.05)).to_contain_text(LINK)
    assert_inert(page)
    chart(page, "scores").evaluate("c => Plotly.Fx.hover(c, [{curveNumber: 1, pointNumber: 200}])")
    expect(chart(page, "scores").locator(".hovertext")).to_contain_text(LINK)
    assert_inert(page)


def test_drift_shows_each_moved_column(opened):
    def marked(orders):
        return orders.with_columns(pl.col("region").replace("west", LINK)).rename({"amount": SCRIPT})

    later = normal_orders(seed=5).with_columns(pl.col("amount") * 1.6, pl.col("region").replace("west", "east"))
    page = opened(amiss.fit(marked(normal_orders())).drift(marked(later)))
    expect(page.locator("h1")).to_have_text("The data has drifted")
    assert sorted(page.locator("figure h3").all_inner_texts()) == [SCRIPT, "region"]
    expect(page.locator("figure", has_text="region").locator(".chart")).to_contain_text(LINK)
    assert_inert(page)
    assert_fits_a_phone(page)


def test_an_evaluation_shows_curves_and_the_table(opened, cli):
    faulty_orders().with_row_index().with_columns(
        fault=pl.when(pl.col("index").is_in([211, 1500])).then(pl.lit("bad")).otherwise(pl.lit(LINK))
    ).drop("index").write_csv("orders.csv")
    options = ("--label", "fault", "--normal", LINK, "--methods", "pca,kmeans", "--report", "report.html")
    assert cli("evaluate", "orders.csv", *options).status == 0
    page = opened()
    assert sorted(page.locator("tbody b").all_inner_texts()) == ["kmeans", "pca"]
    expect(chart(page, "curves").locator(".trace")).to_have_count(3)
    expect(page.locator("main")).to_contain_text(LINK)
    assert_inert(page)
    assert_fits_a_phone(page)


def test_the_policy_stops_fetching_and_foreign_scripts(browser, tmp_path):
    amiss.scan(normal_orders(100)).report(tmp_path / "report.html")
    (tmp_path / "beside.js").write_text("window.hit = 1")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    blocked = page.evaluate(
        """() => new Promise((done) => {
            const seen = [];
            onsecuritypolicyviolation = (event) => seen.push(event.effectiveDirective) === 3 && done(seen);
            for (const own of [{src: "beside.js"}, {text: "window.hit = 1"}])
                document.body.append(Object.assign(document.createElement("script"), own));
            fetch("beside.js").catch(() => {});
            setTimeout(done, 20000, seen);
        })"""
    )
    assert sorted(blocked) == ["connect-src", "script-src-elem", "script-src-elem"]
    assert page.evaluate("window.hit") is None
    page.close()
