"""Usage: report_in_browser.py RECOUNT RUN_FOLDER. Checks the report of a run that has a finding."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, sync_playwright

MARKUP = (
    '</pre></title></script></svg>\'"><img src=x onerror="alert(1)"><script>alert(2)</script>'
    "&lt; {{ 6 * 7 }} <!-- \\n  two spaces, ünïcödé 🙂"
)


def open_report(page: Page, folder: Path) -> None:
    """Also checks that the page asks for no other file and raises no error."""
    url = (folder / "report.html").resolve().as_uri()
    events: list[str] = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: events.append(dialog.message))
    page.goto(url)
    assert events == [url], events


def rows(answer: Locator) -> list[list[str]]:
    return [row.locator("td").all_text_contents() for row in answer.locator("tr").all()]


def check_finding(page: Page, article: Locator, finding: dict[str, Any]) -> None:
    assert article.locator(".query").text_content() == finding["query"] + ";"
    assert article.locator(".data").text_content() == "\n".join(
        f"{line};" for line in finding["setup"]
    )
    for name in ("diagnosis", "message", "plan"):
        assert article.locator(f".{name}").all_text_contents() == (
            [finding[name]] if finding[name] else []
        )
    expected, got = article.locator(".expected"), article.locator(".got")
    assert (rows(expected), rows(got)) == (finding["expected"] or [], finding["got"] or [])
    left, right = expected.bounding_box(), got.bounding_box()
    assert left and right and left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]

    article.get_by_role("button", name="Copy script").click()
    client = finding["client"] or {"statements": [*finding["setup"], finding["query"]]}
    script = "".join(f"{statement};\n" for statement in client["statements"])
    assert page.evaluate("navigator.clipboard.readText()") == script
    article.get_by_role("button", name="Copy bug report").click()
    issue = page.evaluate("navigator.clipboard.readText()")
    assert f"```sql\n{script}```" in issue and issue == article.locator(".issue pre").text_content()


def check_report(page: Page, folder: Path) -> None:
    summary = json.loads((folder / "summary.json").read_text())
    open_report(page, folder)
    assert page.title() == " ".join(f"recount: {summary['engine']} {summary['version']}".split())
    assert summary["findings"] and summary["features"]
    assert page.locator("article").count() == len(summary["findings"])
    for number, finding in enumerate(summary["findings"], start=1):
        check_finding(page, page.locator(f"#finding-{number}"), finding)
    assert page.locator("#plot circle").count() == len(summary["findings"])
    page.locator("#plot circle").last.click()
    assert page.locator("article:target h3 a").text_content() == summary["findings"][-1]["file"]
    shown = {
        row[0].removesuffix(" (not covered)"): row[1:4]
        for row in rows(page.locator("#features"))
        if row
    }
    columns = ("generated", "compared", "refused")
    assert shown == {
        name: [f"{cases[key]:,}" for key in columns] for name, cases in summary["features"].items()
    }
    assert page.locator("img, body script").count() == 1
    assert page.evaluate(
        "[...document.querySelectorAll('article a')].every(a => a.protocol == 'file:')"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def with_markup(binary: str, real: Path) -> Path:
    """A copy of a run with markup wherever a user or an engine supplies text."""
    summary = json.loads((real / "summary.json").read_text())
    summary |= dict.fromkeys(("engine", "version", "profile", "recount"), MARKUP) | {
        "options": [MARKUP]
    }
    summary["probe"] = {key: [MARKUP] for key in summary["probe"]}
    summary["features"][MARKUP] = {"generated": 3, "compared": 0, "refused": 2}
    summary["refusals"] = [{"count": 2, "message": MARKUP, "query": MARKUP}]
    summary["known_files"] = [{"file": MARKUP}, {"file": MARKUP, "why_not_judged": MARKUP}]
    texts = dict.fromkeys(("id", "file", "query", "message", "diagnosis", "plan"), MARKUP)
    texts |= dict.fromkeys(("rule", "known_as"), MARKUP)
    finding = (
        summary["findings"][0] | texts | dict.fromkeys(("setup", "rows_in_files"), [MARKUP, MARKUP])
    )
    finding["client"] = {"name": MARKUP, "statements": [MARKUP]}
    finding["folder"] = "javascript:alert(3)"
    summary["findings"] = [
        finding | {"expected": [[MARKUP, "1"]], "got": [[MARKUP, ""]]},
        finding
        | {"expected": None, "got": None, "kind": "crash", "known": True, "first_case": 500},
    ]
    return write_report(binary, real / "markup", summary)


def write_report(binary: str, folder: Path, summary: dict[str, Any]) -> Path:
    folder.mkdir()
    (folder / "summary.json").write_text(json.dumps(summary))
    subprocess.run([binary, "report", folder], check=True, stdout=subprocess.DEVNULL)
    return folder


def with_many_findings(binary: str, real: Path) -> Path:
    """A copy of a run with 200 findings under 10 rules. Every fourth is known, and only the last
    is a wrong result that takes no setting."""
    summary = json.loads((real / "summary.json").read_text())
    model = summary["findings"][0]
    summary["findings"] = [
        model
        | {
            "file": f"{number:03}.slt",
            "query": model["query"] + " AND 1 = 1" * (number % 30),
            "rule": f"push_down_rule_number_{number % 10}",
            "known": number % 4 == 0,
            "kind": "wrong-result" if number % 2 else "error",
            "settings": ["SET threads = 4"] if number % 2 and number < 199 else [],
            "first_case": 5 * number,
        }
        for number in range(200)
    ]
    return write_report(binary, real / "many", summary)


def check_many_findings(page: Page, folder: Path, width: int) -> None:
    page.set_viewport_size({"width": width, "height": 800})
    open_report(page, folder)
    articles, entries = page.locator("article:visible"), page.locator("#index li:visible")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    known = articles.evaluate_all("all => all.map(article => article.matches('.known'))")
    assert known == [False] * 150 + [True] * 50
    assert articles.first.locator("h3 a").text_content() == "199.slt"
    assert page.locator("#findings h2").first.text_content() == "New: push_down_rule_number_9"
    if screenshot := os.environ.get("SCREENSHOT"):
        page.screenshot(path=Path(screenshot).with_suffix(f".{width}.png"))

    page.get_by_label("Filter").fill("RULE_NUMBER_2 error")
    assert (articles.count(), entries.count()) == (20, 20)
    page.get_by_label("New only").check()
    assert (articles.count(), page.locator("#findings h2:visible").count()) == (10, 1)
    assert page.locator("#shown").text_content() == "10 of 200"
    entries.last.locator("a").click()
    box = page.locator("article:target").bounding_box()
    assert box and -1 <= box["y"] < 800 and box["x"] + box["width"] <= width


def main(binary: str, folder: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(permissions=["clipboard-read"])
        page = context.new_page()
        check_report(page, Path(folder))
        if screenshot := os.environ.get("SCREENSHOT"):
            page.screenshot(path=screenshot, full_page=True)
        check_report(context.new_page(), with_markup(binary, Path(folder)))
        many = with_many_findings(binary, Path(folder))
        for width in (360, 1400):
            check_many_findings(context.new_page(), many, width)


if __name__ == "__main__":
    main(*sys.argv[1:])
