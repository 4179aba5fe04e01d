"""Reading a page as its visitor would."""

import html
import re
from html.parser import HTMLParser


def text(page):
    """What the page says, with tags gone and white space folded."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(td|th|li|dt|dd|b)>", " ", page))).split())


def part(page, element_id):
    """The text of the <section> with this id, or labelled by it."""
    return text(re.search(rf'<section[^>]*(?:id|aria-labelledby)="{element_id}".*?</section>', page, re.DOTALL)[0])


class _Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.fields, self.area = [], {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.fields = {}
            self.found.append((attributes, self.fields, []))
        elif tag == "button" and self.found and "disabled" not in attributes:
            self.found[-1][2].append(attributes.get("value"))
        elif tag in ("input", "textarea") and "name" in attributes:
            self.fields[attributes["name"]] = attributes.get("value") or ""
            self.area = attributes["name"] if tag == "textarea" else None

    def handle_data(self, data):
        if self.area:
            self.fields[self.area] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.area = None


def form(page, action=None):
    """The fields that a browser would post with that action's button, or None if the page has no such button."""
    for attributes, fields, buttons in reversed(_Forms(page).found):
        if attributes.get("method") == "post" and action in buttons:
            return fields | ({"action": action} if action else {})
    return None
