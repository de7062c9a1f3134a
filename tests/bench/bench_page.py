"""How soon the flame graph page of a large profile can be used."""

import random

from bench import Row
from page.browser import chromium, described, write_page

STACKS = 100_000
FUNCTIONS = 20_000
RUNS = 3


def large_profile():
    """Each stack branches off an earlier one, as in a real program, and is about 35 frames deep."""
    chance = random.Random(1)
    names = [f"shop::Module{number % 97}::handle_request_{number}(Request const&)"
             for number in range(FUNCTIONS)]
    stacks = [("main",)]
    seen = set()
    while len(seen) < STACKS:
        trunk = chance.choice(stacks)
        stack = (*trunk[:chance.randint(len(trunk) // 2 + 1, len(trunk) + 1)][:40],
                 *chance.choices(names, k=chance.randint(1, 16)))
        stacks.append(stack)
        seen.add(stack)
    return described([(stack, {"cpu": int(chance.paretovariate(1.5) * 4e6)})
                      for stack in dict.fromkeys(stacks[1:])])


def rows(scratch):
    path = write_page(scratch / "large.html", large_profile())
    opened, inverted = [], []
    with chromium() as browser:
        for _ in range(RUNS):
            browser.open(path)
            opened.append(browser.run("return performance.now()"))
            inverted.append(browser.driver.execute_async_script("""const start = performance.now();
                document.getElementById('inverted').click();
                setTimeout(() => arguments[0](performance.now() - start))"""))
        assert browser.name_at(0, 0.5) == "all" and not browser.complaints()
    yield Row(f"Open the page of {STACKS:,} distinct stacks", min(opened), "ms", goal=1000,
              note=f"{path.stat().st_size / 1e6:.1f} MB, headless Chromium")
    yield Row("Invert that graph", min(inverted), "ms")
