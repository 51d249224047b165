"""Every example in the manual, but for those of the page that needs a cluster."""

import re
import sys
from pathlib import Path

from harness import REPO, only_on_sqlite
from manual import ManualCase

PAGES = [*sorted(REPO.glob("*.md")), *sorted(REPO.glob("docs/*.md"))]


@only_on_sqlite
class Docs(ManualCase):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target in re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text()):
                self.assertTrue((page.parent / Path(target)).exists(), f"{page}: {target}")

    def test_the_chart_shows_the_table_of_peers(self):
        drawn = self.plugrun(REPO / "tests/bench/chart.py", program=sys.executable).stdout
        self.assertEqual(drawn, (REPO / "docs/speed.svg").read_text())


for each in PAGES:
    if "```" in each.read_text() and each.stem != "cluster":
        setattr(Docs, f"test_{each.stem}", lambda self, page=each: self.follow(page))
