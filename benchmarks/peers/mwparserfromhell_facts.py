# /// script
# dependencies = ["mwxml>=0.3,<1", "mwparserfromhell>=0.6,<1"]
# ///
"""The links, infobox parameters and opening of each page of an export, plain or bz2."""

import bz2
import sys

import mwparserfromhell
import mwxml

facts = 0
with (bz2.open if sys.argv[1].endswith("bz2") else open)(sys.argv[1], "rb") as file:
    for page in mwxml.Dump.from_file(file):
        for revision in page if page.namespace in (0, 14) else ():
            code = mwparserfromhell.parse(revision.text or "", skip_style_tags=True)
            links = [(str(link.title), str(link.text)) for link in code.ifilter_wikilinks()]
            parameters = [
                str(parameter.name)
                for template in code.ifilter_templates(recursive=False)
                if "infobox" in template.name.lower()
                for parameter in template.params
            ]
            opening = code.get_sections(include_lead=True, flat=True)[0].strip_code()[:500]
            facts += len(links) + len(parameters) + bool(opening)
print(facts)
