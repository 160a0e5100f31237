"""Review as a user would: at the page, or with the requests that it sends."""

import io

import pypdf
from commands import run, table

from funduscope.web.app import create_app


def people(site, **kinds):
    """Grade people named p1, p2 and so on, each with the kinds of their right and left eye."""
    for person, eyes in kinds.items():
        for kind, eye in zip(eyes.split(), ("OD", "OS"), strict=False):
            site.put(kind, f"{person}_{eye}.jpg")
    site.grade()


def labels(site, *columns):
    run("export", "out", "--out", "reports", "--only", "labels", "--overwrite")
    rows = table(site.folder / "reports/labels.csv")
    return sorted(tuple(row[name] for name in ("person", "eye", *columns)) for row in rows)


def pdf_text(site, person):
    run("export", "out", "--out", "reports", "--only", "pdf", "--overwrite")
    (path,) = site.folder.glob(f"reports/pdf/{person}*")
    return " ".join(pypdf.PdfReader(path).pages[0].extract_text().split())


class Reader:
    def __init__(self, site, name="ann", **options):
        self.client = create_app(site.out, name, "key", **options).test_client()

    def get(self, path, **options):
        return self.client.get(f"/key/{path}", **options)

    def post(self, path, body, status=200, **options):
        response = self.client.post(f"/key/{path}", json=body, **options)
        assert response.status_code == status, response.json
        return response.json

    def rows(self, view="all", **more):
        return self.post("worklist", {"view": view, **more})["rows"]

    def titles(self, view="all", **more):
        return [row["title"] for row in self.rows(view, **more)]

    def case(self, person, visit=None):
        rows = [row for row in self.rows(search=person) if visit in (None, row["visit"])]
        return self.get(f"cases/{rows[0]['key']}").json

    def act(self, case, action, status=200, **said):
        return self.post(
            f"cases/{case['key']}/{action}", {"version": case["version"], **said}, status
        )

    def grade_eye(self, case, index, grade, status=200, **more):
        photos = case["to_grade"][index]["photos"]
        return self.act(case, "grade", status, photos=photos, grade=grade, **more)

    def grade(self, person, *grades, **more):
        key = self.case(person)["key"]
        for index, grade in enumerate(grades):
            saved = self.grade_eye(self.get(f"cases/{key}").json, index, grade, **more)
        return saved

    def remark(self, person, index, status=200, **said):
        case = self.case(person)
        return self.act(case, "remark", status, photos=case["to_grade"][index]["photos"], **said)

    def rule(self, person, visit=None, **changes):
        """Save the outcome's form, with these changes to it."""
        case = self.case(person, visit)
        return self.act(case, "outcome", **case["ruling"] | changes)

    def refile(self, title, **said):
        case = self.case(title)
        photos = [photo["id"] for eye in case["eyes"] for photo in eye["photos"]]
        return self.act(case, "identity", **{"photos": photos} | said)

    def answer(self, person, answer, visit=None):
        """The case's first doubt."""
        case = self.case(person, visit)
        doubt = case["doubts"][0]
        other = doubt["others"][0]["photo"]["id"] if doubt["others"] else 0
        return self.act(case, "doubt", doubt=doubt["key"], answer=answer, other=other)

    def drop(self, files, **filing):
        filing["drop"] = self.post("drops", list(files))["drop"]
        parts = [(io.BytesIO(content), name) for name, content in files.items()]
        return self.client.post(
            "/key/drops/files", query_string=filing, data={"photographs": parts}
        ).json


class Screen:
    def __init__(self, page, address):
        self.page, self.address = page, address
        page.set_viewport_size({"width": 1366, "height": 768})
        page.goto(address)
        self.wait()

    def __call__(self, selector):
        return self.page.locator(selector)

    def wait(self):
        """Until the page has done what it was told, or asks something."""
        ready = "body[aria-busy=false], dialog[open]:not([aria-busy=true])"
        self.page.wait_for_function("ready => document.querySelector(ready)", arg=ready)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def type(self, text):
        self.page.keyboard.type(text)

    def click(self, selector):
        self(selector).click()
        self.wait()

    def find(self, text):
        self.press("/")
        self.type(text)
        self.press("Enter")

    def drop(self, *paths):
        """As from a file manager, so that a folder arrives as one."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": step, "x": 700, "y": 300, "data": data}
            )
