"""The page in headless Chromium, in front of a real broker on real Kafka."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from broker.simulation.nights import simulated_nights
from broker.stream.supervisor import Supervisor
from tests.conftest import unavailable
from tests.support.packets import ztf_packet
from tests.support.service import StillWorkers, served
from tests.support.streams import feed, stream_settings, wait_for, wait_until_ended

MARKUP = "<img src=x>&<b>/#?%"
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,900"
)


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        unavailable("the page's tests need chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*QUIET.split(), *as_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def stream(kafka, settings, tmp_path_factory):
    """The settings of a broker that has classified 300 alerts, and then one named MARKUP."""
    model = {"model": settings.model_name("ztf")}
    stream = stream_settings(kafka, tmp_path_factory.mktemp("stream"), source=model)
    earlier = [{"jd": 2461100.7 + day} for day in range(4)]
    last = ztf_packet(objectId=MARKUP, candidate={"jd": 2461105.7}, prv_candidates=earlier)
    nights = simulated_nights("ztf", 300, cutouts=False, classifiable_only=True)
    feed(kafka, f"{stream.name}_ztf", [alert.payload for alert in nights])
    with Supervisor(stream) as supervisor:
        wait_until_ended(supervisor, 300)
        feed(kafka, f"{stream.name}_ztf", [last])
        wait_until_ended(supervisor, 301)
        with served(stream, supervisor) as client:
            yield stream, client


@pytest.fixture
def page(browser, stream):
    """Opened on the topic `all`, with the newest object shown."""
    browser.get(f"{stream[1].base_url}/")
    wait_for(lambda: find(browser, "#topics [value=all]"))[0].click()
    wait_for(lambda: len(find(browser, "#candidates tr")) > 1 and find(browser, "#curve .point"))
    yield browser
    browser.get("about:blank")


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def text(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def search(page, object_id):
    find(page, "#search input")[0].send_keys(f"{object_id}\n")


def test_the_newest_alerts_of_a_topic_come_first(stream):
    settings, client = stream
    newest = client.get(f"/topics/{settings.output_topic('ztf', 'all')}/newest").json()
    assert len(newest) == 30
    assert newest[0]["object_id"] == MARKUP


def test_a_candidate_opens_with_its_curve_above_its_probabilities(page, stream):
    object_id = text(page, "#candidates tr:nth-child(3) a")
    page.execute_script("document.querySelector('#candidates tr:nth-child(3)').click()")
    wait_for(lambda: text(page, "#object-id") == object_id)
    found = stream[1].get(f"/objects/{object_id}").json()
    last = found["nights"][-1]
    find(page, "#units [value=flux]")[0].click()

    assert len(find(page, "#curve .point")) == len(found["curve"]["mjd"])
    assert len(find(page, "#probabilities .track")) == len(last["probability"])
    assert len(find(page, ".band68")) == len(find(page, ".band95")) > 0
    assert find(page, "#curve")[0].rect["y"] < find(page, "#probabilities")[0].rect["y"]
    assert text(page, "#verdict") == last["label"]
    assert f"SNIa {last['probability']['SNIa']:.2f} ± " in text(page, "#classes")
    wait_for(lambda: text(page, "#state") == "ready")
    assert text(page, "#outcomes strong") == "301"
    assert page.get_log("browser") == []


def test_text_from_a_packet_stays_text(page):
    assert text(page, "#candidates a") == MARKUP
    search(page, MARKUP)
    wait_for(lambda: text(page, "#object-id") == MARKUP)
    assert not find(page, "main img")


def test_an_unknown_object_is_explained(page):
    search(page, "nobody")
    wait_for(lambda: "no light curve is stored" in text(page, "#object-note"))
    assert not find(page, "#curve")[0].is_displayed()


def test_an_outage_shows_with_its_cause_and_so_does_a_dead_broker(browser, stream):
    with served(stream[0], StillWorkers(outages=["Kafka is <down>"])) as client:
        browser.get(f"{client.base_url}/")
        wait_for(lambda: text(browser, "#state") == "not ready")
        assert text(browser, "#causes") == "Kafka is <down>"
    wait_for(lambda: text(browser, "#state") == "unreachable")
    assert browser.title == "(unreachable) bnn-broker"
