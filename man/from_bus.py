"""org.rdmad1(5) as Markdown, from the commented introspection data.

A comment is about the element that follows it. The first paragraph of the file's gives the name.
"""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

EMITS = "org.freedesktop.DBus.Property.EmitsChangedSignal"
SIGNALLING = {"true": "sends PropertiesChanged", "false": "sends no PropertiesChanged",
              "const": "constant"}


def paragraph(text: str) -> str:
    """An indented one lists options with their meanings, or else the keys of a dictionary."""
    if not text.startswith(" "):
        return text.replace("*", r"\*")

    text = textwrap.dedent(text)
    options, count = re.subn(r"(?m)^(\w+) (\S+) {2,}(.*)", r"`\1` *\2*\n: \3\n", text)
    if count:
        return options.strip()

    text = re.sub(r"\n(?=\w+ aa\{sv\}:)", "  \n", text)
    text = re.sub(r"\b(\w+) (aa\{sv\}|a\{sv\}|as|[bstx])(?=[,:]|\s+\(|\s*$)", r"`\1`&nbsp;*\2*",
                  text, flags=re.MULTILINE)
    return textwrap.indent(text, "> ")


def prose(comment: str) -> str:
    return "\n\n".join(map(paragraph, textwrap.dedent(comment).strip().split("\n\n")))


def commented(parent: Element) -> Iterator[tuple[Element, str]]:
    comment = ""
    for child in parent:
        if isinstance(child.tag, str):
            yield child, prose(comment)
            comment = ""
        else:
            comment = child.text or ""


def arguments(member: Element, direction: str | None) -> str:
    return ", ".join(f"*{argument.get('type')}* {argument.get('name')}"
                     for argument in member.iter("arg") if argument.get("direction") == direction)


def signature(member: Element) -> str:
    if member.tag == "signal":
        return f"Signal ({arguments(member, None)})"
    if member.tag == "method":
        results = arguments(member, "out")
        return f"Method ({arguments(member, 'in')})" + (f" returns ({results})" if results else "")

    annotations = {each.get("name"): each.attrib["value"] for each in member.iter("annotation")}
    return (f"Property *{member.get('type')}*, {member.get('access')};"
            f" {SIGNALLING[annotations.get(EMITS, 'true')]}")


def main() -> None:
    # Only comments inside the root are kept, and the first one comes before the document's own.
    text = re.sub(r"<!DOCTYPE[^>]*>", "", sys.stdin.buffer.read().decode())
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    ((node, introduction),) = commented(ElementTree.fromstring(f"<file>{text}</file>", parser))
    title, description = introduction.split("\n\n", 1)

    page = [f"# {title.removesuffix('.')}", f"The object is `{node.get('name')}`.", description]
    for interface, about in commented(node):
        name = interface.attrib["name"]
        page += [f"## {name.rpartition('.')[2]}", f"Interface `{name}`. {about}"]
        for member, comment in commented(interface):
            page += [f"### {member.get('name')}", signature(member), comment]
    sys.stdout.buffer.write(("\n\n".join(filter(None, page)) + "\n").encode())


if __name__ == "__main__":
    main()
