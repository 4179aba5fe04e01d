"""Reading a page as its visitor would."""

import html
import re


def text(page):
    """What the page says, with tags gone and white space folded."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(td|th|li|dt|dd|b)>", " ", page))).split())


def part(page, element_id):
    """The text of the <section> with this id, or labelled by it."""
    return text(re.search(rf'<section[^>]*(?:id|aria-labelledby)="{element_id}".*?</section>', page, re.DOTALL)[0])
