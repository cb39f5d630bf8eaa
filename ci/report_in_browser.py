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
    script = "".join(f"{statement};\n" for statement in [*finding["setup"], finding["query"]])
    assert page.evaluate("navigator.clipboard.readText()") == script


def check_report(page: Page, folder: Path) -> None:
    summary = json.loads((folder / "summary.json").read_text())
    open_report(page, folder)
    assert page.title() == " ".join(f"recount: {summary['engine']} {summary['version']}".split())
    assert summary["findings"] and summary["features"]
    for article, finding in zip(page.locator("article").all(), summary["findings"], strict=True):
        check_finding(page, article, finding)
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
    texts = dict.fromkeys(("id", "file", "query", "message", "diagnosis", "plan"), MARKUP)
    finding = (
        summary["findings"][0] | texts | dict.fromkeys(("setup", "rows_in_files"), [MARKUP, MARKUP])
    )
    finding["folder"] = "javascript:alert(3)"
    summary["findings"] = [
        finding | {"expected": [[MARKUP, "1"]], "got": [[MARKUP, ""]]},
        finding
        | {"expected": None, "got": None, "kind": "crash", "known": True, "first_case": 500},
    ]
    folder = real / "markup"
    folder.mkdir()
    (folder / "summary.json").write_text(json.dumps(summary))
    subprocess.run([binary, "report", folder], check=True, stdout=subprocess.DEVNULL)
    return folder


def main(binary: str, folder: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(permissions=["clipboard-read"])
        page = context.new_page()
        check_report(page, Path(folder))
        if screenshot := os.environ.get("SCREENSHOT"):
            page.screenshot(path=screenshot, full_page=True)
        check_report(context.new_page(), with_markup(binary, Path(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
