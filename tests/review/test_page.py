"""The page in a real browser, checked against the files that it writes."""

from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from aupt.study.members import Member, Study
from aupt.video import open_video
from tests.footage import number_of, uneven_times, write_numbered
from tests.review.cases import LENGTH, SMILES, face, served
from tests.study.cases import drop_event, write_result

FRAMES = ["start_frame", "apex_start_frame", "apex_end_frame", "end_frame"]
FIRST, SECOND = [20, 30, 49, 59], [100, 110, 119, 129]


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def saved(page, stem, au="AU12", columns=FRAMES):
    page.wait_for_function("() => !localStorage.length")
    rows = pd.read_csv(stem.with_suffix(".events.csv")).query(f"au == '{au}'")
    return rows[columns].fillna("").to_numpy().tolist()


def drag(page, first, last, height):
    """Between two frame boundaries of AU12's lane, at a share of its height."""
    box = page.locator("[data-au=AU12] canvas").bounding_box()
    x0, x1 = (box["x"] + box["width"] * edge / LENGTH for edge in (first, last))
    page.mouse.move(x0, y := box["y"] + height * box["height"])
    page.mouse.down()
    page.mouse.move(x1, y, steps=2)
    page.mouse.up()


def shown_number(page):
    """The number that the video's own pixels spell, once the playhead's picture is there."""
    page.wait_for_function("() => face.dataset.frame === frame.textContent")
    row = page.evaluate("[...scene.getContext('2d').getImageData(0, 240, scene.width, 1).data]")
    return number_of(np.reshape(row, (1, -1, 4)))


def test_correcting_by_keyboard_with_undo(stem, serve, tab):
    page, original = tab(serve(stem.parent)), stem.with_suffix(".events.csv").read_bytes()
    expect(page.locator("#media-problem")).to_contain_text("--videos FOLDER")
    press(page, "n ArrowRight w Shift+Q ArrowLeft ArrowLeft q 3")
    assert saved(page, stem, columns=[*FRAMES, "peak_level"])[0] == [18, 31, 49, 59, "high"]
    press(page, "d ArrowRight ArrowRight s Delete d a")  # The weak event, then the near miss.
    assert saved(page, stem)[1:] == [[100, 110, 111, 111], [150, 153, 156, 159]]
    press(page, "Home i Shift+ArrowRight o u t")
    columns = ["start_frame", "end_frame", "status"]
    assert saved(page, stem, columns=columns)[:2] == [[0, 25, "unknown"], [26, 59, ""]]

    press(page, "c")
    page.keyboard.type("14\n")
    press(page, "a v")
    assert saved(page, stem, "AU14") == [[17, 22, 27, 32]]
    marks = stem.with_suffix(".reviewed.csv").read_text().split()
    assert marks[1:] == ["0,AU12,0.0,1.04", "0,AU14,0.0,8.0"]
    expect(page.locator("#videos")).to_contain_text("1 of 3 AUs")

    press(page, "Control+z " * 10)
    assert saved(page, stem) == [FIRST, SECOND]
    assert stem.with_suffix(".events.csv").read_bytes() == original
    press(page, "Control+Shift+Z")
    assert saved(page, stem)[0] == [20, 31, 49, 59]
    expect(page.locator("#hint")).to_have_text("Redone: set the apex start.")


def test_dragging_each_moment_and_getting_the_models_events_back(stem, serve, tab):
    page = tab(serve(stem.parent))
    for first, last, height in ((20, 10, 0.9), (30, 25, 0.1), (50, 55, 0.1), (60, 120, 0.9)):
        drag(page, first, last, height)
    assert saved(page, stem) == [[10, 25, 54, 99], SECOND]  # The end stopped at the next event.
    drag(page, 140.5, 145.5, 0.5)
    page.click("[data-command=add]")
    page.click("[data-au=AU12] .check")
    page.click("#tables")
    expect(page.locator("#hint")).to_contain_text("summary.csv")
    summary = pd.read_csv(stem.parent / "summary.csv")
    assert summary[["events", "reviewed_share"]].to_numpy().tolist() == [[3, 1], [1, 0]]

    page.reload()
    page.click("[data-state=open] [data-command=restore]")
    assert saved(page, stem) == [FIRST, SECOND]
    assert not stem.with_suffix(".reviewed.csv").exists()


def test_exact_frames_at_a_variable_rate_and_a_second_face(tmp_path, serve, tab):
    times = uneven_times(LENGTH)
    write_result(stem := tmp_path / "p1", times, [face(), face(SMILES[1:])])
    video = write_numbered(tmp_path / "p1.mkv", range(LENGTH), "libx264", times=times)
    Study(tmp_path, {}, [Member("p1", str(video), signature=open_video(video).signature())]).save()
    page = tab(serve(tmp_path))
    for key, frame in (("End", 199), ("ArrowLeft", 198), ("Shift+N", 110), ("ArrowLeft", 109)):
        press(page, key)
        expect(page.locator("#frame")).to_have_text(str(frame))
        assert shown_number(page) == frame
    press(page, "f Delete")
    assert saved(page, stem, columns=["face", "start_frame"]) == [[0, 20], [0, 100]]


def test_an_avi_loops_slowly_with_its_sound(stem, serve, tab):
    write_numbered(stem.with_suffix(".avi"), range(LENGTH), "mpeg4", sound="mp2", beeps=[3])
    page = tab(serve(stem.parent))
    page.evaluate("""() => {
        const { play } = Audio.prototype;
        Audio.prototype.play = function () { return play.call((window.sound = this)); };
    }""")
    press(page, "ArrowDown n , l")  # The blink is frames 70 to 76, and a loop adds 0.3 s.
    page.wait_for_function("() => +frame.textContent >= 80")
    page.wait_for_function("() => +frame.textContent >= 66 && +frame.textContent < 72")
    frame, heard, rate = page.evaluate(
        "[+frame.textContent, sound.currentTime, sound.playbackRate]"
    )
    assert rate == 0.5
    assert abs(heard - frame / 25) < 0.15
    press(page, "Space")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")
    assert shown_number(page) == int(page.inner_text("#frame"))


def test_a_second_tab_and_an_edit_on_disk_lose_nothing(stem, serve, tab):
    one, other = tab(link := serve(stem.parent)), tab(link)
    press(one, "n Shift+R ArrowRight r")
    press(other, "End Shift+N Shift+Q ArrowLeft q")
    assert saved(other, stem) == (both := [[20, 30, 49, 60], [99, 110, 119, 129]])
    other.close()

    drop_event(stem.with_suffix(".events.csv"), "AU45")
    press(one, "t")
    one.locator("#notices div", has_text="AU45").get_by_text("Take back").click()
    assert saved(one, stem, "AU45") == [[70, 72, 73, 76]]
    assert saved(one, stem)[0] == both[0]


def test_a_change_outlives_a_killed_server(stem, tab):
    with served(stem.parent) as link:
        page = tab(link)
        page.route("**/coding?*", lambda route: None)  # Or it might notice before the change.
    press(page, "n Delete")
    expect(page.locator("#trouble")).to_contain_text("keeps 1 change")
    press(page, "n Delete")
    expect(page.locator("#hint")).to_contain_text("Nothing can be changed")
    page.close()
    with served(stem.parent, port=urlsplit(link).port) as link:
        assert saved(tab(link), stem) == [SECOND]


def test_names_and_notes_stay_text_and_a_broken_file_is_explained(stem, serve, tab):
    markup, table = "<b id=injected>x", stem.with_suffix(".events.csv")
    Study(stem.parent, {}, [Member("p1", markup, columns={"group": markup})]).save()
    pd.read_csv(table).assign(**{markup: markup}).to_csv(table, index=False)
    page = tab(serve(stem.parent))
    press(page, "n")
    for part in ("#videos", "#media-problem", "#about"):
        expect(page.locator(part)).to_contain_text(markup)

    table.write_text(broken := f"au,start_s,end_s\nAU12,{markup},2\n")
    press(page, "Delete")
    expect(page.locator("#trouble")).to_contain_text(f"row 2: start_s is '{markup}'")
    assert not page.locator("#injected").count()
    assert table.read_text() == broken
