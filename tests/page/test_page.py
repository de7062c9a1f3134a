"""The flame graph page, in a real browser."""

import random
from collections import Counter

import pytest
from page.browser import THREADS, chromium, described, write_page
from reports.composer import everything
from selenium.webdriver import Keys
from support import CLI, folded, profattach, program, total

SECOND = 10**9
FRAMES = {
    "parse": {"file": "src/parse.c", "line": 41},
    "hash": {"inlined": 1, "file": "src/hash.h", "line": 7},
    "write": {"module": "libc.so.6"},
    "libz.so.1+0x3a40": {"module": "libz.so.1", "unnamed": 1},
    "[cut]": {"module": "", "mark": 1},
    "[waiting in poll]": {"module": "", "mark": 1},
}
#  all
#  main ....................................... | [cut]
#  serve ........................ | log ....... | libz
#  parse ............. | write .. | write ..... |
#  hash ...... |
SHOP = [
    (["main", "serve", "parse", "hash"], {"cpu": 30 * SECOND}),
    (["main", "serve", "parse"], {"cpu": 20 * SECOND}),
    (["main", "serve", "write"], {"cpu": 15 * SECOND, "thread": 1}),
    (["main", "log", "write"], {"cpu": 25 * SECOND, "thread": 2}),
    (["[cut]", "libz.so.1+0x3a40"], {"cpu": 10 * SECOND}),
]
HOSTILE = {
    "</script><script>document.title='ran'</script>": None,
    "<!--<script>": None,
    "<img src=x onerror=\"document.title='ran'\">": None,
    "a\"b'c\\d`${e}`&amp;@SCRIPT@": None,
    "__proto__": None,
    "two\nlines\x1b[31m": "two\\nlines\\x1b[31m",
    "bad\udcff\udcc0bytes": "bad\ufffd\ufffdbytes",
    "line\u2028and\u202eback": "line\\u2028and\\u202eback",
    "漢字🔥": None,
}


@pytest.fixture(scope="module")
def browser(need):
    need("chromedriver")
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    yield lambda *profiles, **how: browser.open(write_page(tmp_path / "a.html", *profiles), **how)
    assert browser.complaints() == []


@pytest.fixture
def shop(show):
    return show(described(SHOP, FRAMES))


def test_a_frame_is_as_wide_as_its_share(shop):
    edges = [shop.name_at(2, across) for across in (0.64, 0.66, 0.89, 0.91)]
    assert edges == ["serve", "log", "log", "libz.so.1+0x3a40"]
    assert [shop.name_at(4, 0.29), shop.name_at(4, 0.31)] == ["hash", None]


def test_a_tooltip_has_the_figures_the_module_and_the_line(shop):
    shop.point(3, 0.2)
    assert shop.text("#tooltip") == ("parse Total 50.0 s (50.0%) Self 20.0 s (20.0%) "
                                     "Module shop Source src/parse.c:41")


def test_kinds_of_frame_are_told_apart_in_words_and_in_colour(shop):
    notes = {(4, 0.2): "Inlined into", (2, 0.98): "No symbol", (1, 0.98): "Not a function"}
    assert len({tuple(shop.colour_at(*place)) for place in [*notes, (3, 0.2)]}) == 4
    for place, note in notes.items():
        shop.point(*place)
        assert note in shop.text("#tooltip")
    assert shop.texts("#legend li") == ["shop", "libc.so.6", "inlined", "unnamed",
                                        "cut or unsampled"]


def test_a_click_zooms_the_graph_and_the_table_and_back_undoes_it(shop):
    shop.click_at(2, 0.3)
    assert shop.name_at(3, 0.95) == "write"
    assert ["15.0 s 15.0%", "15.0 s 15.0%", "write", "libc.so.6"] in shop.rows()
    shop.click_at(3, 0.3)
    assert shop.name_at(3, 0.95) == "parse"
    shop.click("Back")
    assert shop.text("#scope") == "Zoomed to serve"
    shop.click("Reset zoom")
    assert shop.name_at(1, 0.95) == "[cut]"
    assert "log" in shop.functions()


@pytest.mark.parametrize("query, matched, functions", [
    ("WRITE", "Matched 40.0 s (40.0%)", ["write"]),
    ("libc.so", "Matched 40.0 s (40.0%)", ["write"]),
    ("1+0x", "Matched 10.0 s (10.0%)", ["libz.so.1+0x3a40"]),
    ("/^(parse|hash)$/", "Matched 50.0 s (50.0%)", ["hash", "parse"]),
    ("nothing", "Matched 0 (0.0%)", []),
])
def test_a_search_counts_each_matching_stack_once(shop, query, matched, functions):
    shop.press("/", query)
    assert (shop.text("#matched"), shop.functions()) == (matched, functions)


def test_a_search_brings_out_its_matches_until_it_is_cleared(shop):
    before = shop.colour_at(3, 0.8)
    shop.press("/", "write")
    assert shop.colour_at(3, 0.8) == shop.colour_at(3, 0.62) != before
    assert shop.colour_at(3, 0.2)[3] < 128
    shop.press(Keys.ESCAPE, "/(/")
    assert shop.text("#matched") == "Not a regular expression"
    assert shop.colour_at(3, 0.8) == before


def test_the_inverted_graph_merges_leaves_and_lists_their_callers(shop):
    shop.click("Inverted")
    assert [shop.name_at(1, across) for across in (0.39, 0.41, 0.71)] == ["write", "hash", "parse"]
    assert [shop.name_at(2, across) for across in (0.24, 0.26)] == ["log", "serve"]
    shop.click_at(1, 0.8)
    assert shop.functions() == ["parse", "main", "serve"]


def test_the_keyboard_alone_walks_zooms_searches_and_inverts(shop):
    def after(*keys):
        shop.press(*keys)
        return shop.text("#current").split(" · ")[0]

    while shop.driver.switch_to.active_element != shop.find("#graph"):
        shop.press(Keys.TAB)
    assert after(Keys.DOWN, Keys.DOWN, Keys.RIGHT) == "log"
    assert after(Keys.DOWN, Keys.LEFT, Keys.UP) == "serve"
    assert after(Keys.END) == "hash"
    assert after(Keys.UP, Keys.ENTER) == "parse"
    assert shop.text("#scope") == "Zoomed to parse"
    assert after(Keys.BACKSPACE) == "all"
    assert after("/", "write", Keys.ENTER, "n", Keys.UP) == "serve"
    assert after(Keys.ESCAPE, "i", Keys.DOWN) == "write"
    shop.press("?")
    assert shop.find("#help").is_displayed()
    shop.press(Keys.ESCAPE)
    assert not shop.find("#help").is_displayed()


def test_copying_a_frame_gives_its_stack(shop):
    shop.find("#graph").send_keys(Keys.DOWN, Keys.DOWN, Keys.CONTROL + "c")
    shop.find("#search").send_keys(Keys.CONTROL + "v")
    assert shop.find("#search").get_property("value") == "main serve"


def test_callees_too_narrow_to_draw_do_not_pass_for_self_time(show):
    page = show(described([(["main"], {"cpu": 5000}),
                           *((["main", f"tiny{at}"], {"cpu": 1}) for at in range(5000))]))
    assert page.colour_at(2, 0.48)[3] > 0 == page.colour_at(2, 0.52)[3]
    page.find("#graph").send_keys(Keys.END, Keys.RIGHT, Keys.ENTER)
    assert page.name_at(2, 0.9) == "tiny1"


def test_the_table_sorts_by_any_column_in_either_direction(shop):
    assert shop.functions()[:3] == ["write", "hash", "parse"]
    shop.click("Total")
    assert shop.functions()[:3] == ["main", "serve", "parse"]
    shop.click("Function")
    assert shop.functions()[:3] == ["[cut]", "hash", "libz.so.1+0x3a40"]
    shop.press(Keys.ENTER)
    assert shop.functions()[0] == "write"
    assert shop.texts("th[aria-sort=descending]") == ["Function"]


def test_a_row_marks_its_function_and_leads_to_all_its_callers(shop):
    shop.find("th:last-child button").send_keys(Keys.TAB)
    shop.press(Keys.DOWN, Keys.UP, Keys.ENTER)
    assert shop.colour_at(3, 0.8)[3] == 255 and shop.colour_at(3, 0.2)[3] < 128
    shop.press("c")
    assert shop.text("#scope") == "Callers of write"
    assert [shop.name_at(1, across) for across in (0.61, 0.64)] == ["log", "serve"]
    shop.click_at(1, 0.8)
    assert shop.texts("tr[aria-selected=true] .name") == ["serve"]
    shop.click("Callees")
    assert [shop.name_at(1, across) for across in (0.75, 0.78)] == ["parse", "write"]


def test_a_thread_a_thread_name_or_a_process_can_be_chosen(shop):
    for choice, first_row in [("worker (8)", "15.0 s 100.0%"), ("worker × 2", "40.0 s 100.0%"),
                              ("mailer (PID 9)", "25.0 s 100.0%"), ("All", "40.0 s 40.0%")]:
        shop.choose("#threads", choice)
        assert shop.rows()[0] == [first_row, first_row, "write", "libc.so.6"]


def test_the_table_agrees_with_plain_sums_over_random_recursive_stacks(show):
    chance = random.Random(5)
    stacks = [(chance.choices("abcdefgh", k=chance.randint(1, 12)), chance.randint(1, 99))
              for _ in range(300)]
    page = show(described([(stack, {"events": value}) for stack, value in stacks]))

    def expected(keep):
        own, whole = Counter(), Counter()
        for stack, value in stacks:
            if keep(stack):
                own[stack[-1]] += value
                whole.update(dict.fromkeys(stack, value))
        return {name: [own[name], whole[name]] for name in whole}

    def shown():
        return {row[2]: [int(cell.split()[0].replace(",", "")) for cell in row[:2]]
                for row in page.rows()}

    assert shown() == expected(lambda stack: True)
    page.click("Inverted")
    leaf, caller = page.name_at(1, 0.003), page.name_at(2, 0.003)
    page.click_at(2, 0.003)
    assert shown() == expected(lambda stack: stack[-2:] == [caller, leaf])
    page.click("Callees")
    assert shown() == expected(lambda stack: caller in stack)


def test_the_facts_say_how_far_to_trust_the_profile(show):
    page = show(described(SHOP, duration_ns=10 * SECOND, rate_hz=250, events=900, dropped=100,
                          unsampled=2 * SECOND, partial=1, notes=["The allocator is hidden"]))
    assert page.text("h1") == "shop --serve"
    assert page.text("#recordings") == ("Duration 10.0 s Rate reached 250 Hz Dropped 100 "
                                        "Unsampled CPU time 2.00 s (2.0%)")
    assert page.texts("#notes li") == [
        "The trace is partial: its end is missing.",
        "100 events (10.0%) were dropped, and are not counted here.", "The allocator is hidden"]


def test_dotnet_samples_are_not_passed_off_as_cpu_time(show):
    page = show(described([(["Main"], {"thread-time": SECOND})]))
    assert page.texts("#measure option") == ["Thread time"]
    assert "not CPU time" in page.text("#measure-note")


def test_wall_time_is_split_into_running_and_waiting(show):
    page = show(described([
        (["main", "wait", "[waiting in poll]"], {"wall": 3 * SECOND, "waiting": 3 * SECOND}),
        (["main", "work"], {"wall": SECOND, "running": SECOND})], FRAMES))
    (red, _, blue, _), (work_red, _, work_blue, _) = page.colour_at(2, 0.5), page.colour_at(2, 0.9)
    assert blue > red and work_red > work_blue
    page.point(1, 0.5)
    assert "Running 1.00 s (25.0%) Waiting 3.00 s (75.0%)" in page.text("#tooltip")
    page.choose("#measure", "Running")
    assert page.functions() == ["work", "main"]


def test_a_heap_profile_has_its_measures_and_a_chart_of_live_memory(show):
    page = show(described(
        [(["main", "churn"], {"allocated": 9 << 20, "allocations": 5000, "cpu": SECOND}),
         (["main", "leak"], {"allocated": 1 << 20, "allocations": 2, "live": 1 << 20})],
        memory=[{"ns": at * SECOND, "bytes": size << 20} for at, size in enumerate([0, 3, 1])]))
    assert not page.find("#memory").is_displayed()
    page.choose("#measure", "Allocations")
    assert page.rows()[0][0] == "5,000 100.0%"
    page.choose("#measure", "Still-live")
    assert page.rows()[0] == ["1.00 MiB 100.0%", "1.00 MiB 100.0%", "leak", "shop"]
    assert page.text("#memory-reading") == "Peak of all threads: 3.00 MiB at 1.00 s"
    page.find("#memory-chart").send_keys(Keys.RIGHT)
    assert page.text("#memory-reading").startswith("1.00 MiB at 2.00 s")


def test_a_diff_shows_what_grew_what_shrank_and_what_is_gone(show):
    def profile(**seconds):
        return described([(["main", name], {"cpu": value * SECOND})
                          for name, value in seconds.items()])

    page = show(profile(grew=12, same=6, shrank=2), profile(gone=1, shrank=4, same=3, grew=2))
    assert [(row[4], row[0]) for row in page.rows()] == [
        ("grew", "+40.0 pts"), ("shrank", "−30.0 pts"), ("gone", "−10.0 pts"), ("main", "0"),
        ("same", "0")]
    grew, same, shrank = (page.colour_at(2, across) for across in (0.5, 0.85, 0.98))
    assert grew[0] > grew[2] and same[0] == same[2] and shrank[0] < shrank[2]
    page.point(2, 0.5)
    assert "New 12.0 s (60.0%) Old 2.00 s (20.0%) Change +40.0 pts" in page.text("#tooltip")
    page.choose("#compare", "Amounts")
    assert [row[0] for row in page.rows()[:2]] == ["+10.0 s", "+3.00 s"]
    page.choose("#side", "Old")
    assert page.name_at(2, 0.95) == "gone"


def test_hostile_text_stays_text_everywhere(show):
    shown = [visible or raw for raw, visible in HOSTILE.items()]
    page = show(described(
        [([name], {"cpu": 1000 - at, "thread": at}) for at, name in enumerate(HOSTILE)],
        {name: {"module": name, "file": name} for name in HOSTILE},
        [{"pid": at, "tid": at, "name": name, "process": name} for at, name in enumerate(HOSTILE)],
        command="".join(HOSTILE), notes=list(HOSTILE)))
    assert [row[2:] for row in page.rows()] == [[name, name] for name in shown]
    assert page.texts("#notes li") == shown
    assert page.texts("h1") == ["".join(shown)]
    for at, name in enumerate(shown):
        page.point(1, (at + 0.5) / len(shown))
        assert page.texts("#tooltip strong, #tooltip dd:nth-last-of-type(-n+2)") == [name] * 3
    assert [text.split(f" ({at})")[0] for at, text in
            enumerate(page.texts("optgroup[label=Threads] option"))] == shown
    assert page.driver.title != "ran"
    assert (len(page.texts("script")), page.texts("img")) == (2, [])


def test_the_policy_refuses_loads_and_added_scripts(shop, tmp_path):
    (tmp_path / "b.js").write_text("document.title = 'ran'")
    page = tmp_path / "a.html"
    page.write_text(page.read_text().replace(
        "</body>", "<script src=b.js></script><script>document.title = 'ran'</script>"))
    shop.open(page)
    assert ["Content Security Policy" in text for text in shop.complaints()] == [True, True]
    assert shop.driver.title == "shop --serve · profattach"


def test_the_deepest_stack_can_be_followed_to_its_end_both_ways(show):
    page = show(described([([f"level{depth}" for depth in range(2048)], {"cpu": SECOND})]))
    page.find("#graph").send_keys(Keys.END)
    assert page.text("#current").startswith("level2047 ")
    assert page.colour_at(5, 0.5)[3] == 255
    page.press("i", Keys.END, Keys.ENTER)
    assert page.text("#scope") == "Zoomed to level0"
    page.click("Show more (1,998 left)")
    assert len(page.functions()) == 550


def test_an_empty_profile_says_so(show):
    page = show(described([]))
    assert page.text("#empty").startswith("No samples")
    page.press("i", "n", "c", "/", "x", Keys.ENTER)
    assert page.rows() == []


@pytest.mark.parametrize("scheme, other", [("light", "Dark"), ("dark", "Light")])
def test_the_theme_follows_the_system_until_it_is_switched(show, scheme, other):
    page = show(described(SHOP), scheme=scheme)

    def is_light():
        background = page.find("body").value_of_css_property("background-color")
        return int(background.split(",")[1]) > 128

    assert is_light() == (scheme == "light")
    frame = page.colour_at(1, 0.5)
    page.click(other)
    assert is_light() == (scheme == "dark")
    assert page.colour_at(1, 0.5) != frame


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    long = "std::vector<std::pair<int, long>>::" * 20
    page = show(described([*SHOP, ([long], {"cpu": SECOND})], {long: {"module": long}},
                          [{**thread, "name": long} for thread in THREADS], command=long,
                          notes=[long]), width=360)
    html = page.find("html")
    assert html.get_property("scrollWidth") == html.get_property("clientWidth")
    assert page.name_at(1, 0.5) == "main"


def test_every_control_has_a_name_for_screen_readers(shop):
    nodes = shop.driver.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
    roles = {"button", "combobox", "searchbox", "application", "grid"}
    controls = [node for node in nodes if node.get("role", {}).get("value") in roles]
    assert {node["role"]["value"] for node in controls} == roles
    assert all(node["name"]["value"] for node in controls)


def test_every_measure_of_a_trace_reaches_the_page(show, browser, tmp_path):
    profattach("report", everything(), "-o", "a.html")
    page = browser.open(tmp_path / "a.html")
    assert page.name_at(3, 0.3) == "peek"
    assert "Source /src/peek.c:4 Note Inlined" in page.text("#tooltip")
    for measure, first_row in [("Wall", ["20.0 ms 80.0%", "[waiting in epoll_wait]"]),
                               ("Running", ["5.00 ms 100.0%", "parse"]),
                               ("Events", ["1 100.0%", "order"]),
                               ("Allocated", ["100 B 55.6%", "grow"]),
                               ("Still-live", ["80 B 100.0%", "leak"])]:
        page.choose("#measure", measure)
        assert page.rows()[0][::2] == first_row
    assert page.text("#memory-reading").startswith("Peak of all threads: 180 B")


def test_the_page_of_a_real_recording_agrees_with_its_folded_stacks(show, browser, spawn, tmp_path):
    target = spawn(CLI, "run", "--", program("page_phases"))
    assert (target.line(), target.ask("odd")) == ("ready", "odd")
    profattach("record", target.pid, "-d", "1s", "-o", "a.nettrace")
    profattach("report", "a.nettrace", "-o", "a.html")
    profattach("report", "a.nettrace", "--diff", "a.nettrace", "-o", "diff.html")
    stacks = folded("a.nettrace")

    page = browser.open(tmp_path / "a.html")
    assert page.functions()[0].startswith("odd\\x1b[31m</script>漢字")
    share = next(float(row[1].split()[-1][:-1]) for row in page.rows() if row[2] == "run_phases")
    assert share == pytest.approx(100 * total(stacks, "run_phases") / total(stacks), abs=0.1)
    assert f"PID {target.pid}" in page.text("#recordings")
    assert {row[0] for row in browser.open(tmp_path / "diff.html").rows()} == {"0"}
