"""to_roff.py PAGE VERSION ALL-PAGES...: Markdown to a manual page, through lowdown.

The first line is "# NAMES: what it is". Text before the first section is the description.
"""

import re
import subprocess
import sys

LOWDOWN = ["lowdown", "-s", "-Tman", "--out-no-smarty", "--parse-no-autolink", "--parse-no-super",
           "--parse-no-intraemph", "--parse-no-metadata", "--parse-no-codeindent"]
VOLUMES = {"1": "User Commands", "3": "Library Functions", "5": "File Formats and Interfaces",
           "8": "System Administration"}


def unlink(link: re.Match[str]) -> str:
    """A terminal cannot follow a link, so one to another page names its file."""
    text, page = link[1], link[2].partition("#")[0]
    if not page.endswith(".md"):
        return text
    return f"*{page}*" if text == page else f"{text} (*{page}*)"


def table_to_list(table: re.Match[str]) -> str:
    """Sentences do not fit the columns of a terminal. Cells after the second get their heading."""
    headings, _, *rows = ([cell.strip() for cell in re.findall(r"\|((?:`[^`]*`|[^|])+)", line)]
                          for line in table[0].splitlines())
    entries = []
    for term, first, *rest in rows:
        more = (f"  \n{heading}: {cell}" for heading, cell in zip(headings[2:], rest) if cell)
        entries.append(f"{term}\n: {first}{''.join(more)}\n")
    return "\n".join(entries)


def raise_heading(heading: re.Match[str]) -> str:
    return f"# {heading[2].upper()}" if heading[1] == "##" else f"## {heading[2]}"


def escape_underscores(text: str) -> str:
    """Older versions of lowdown take them for emphasis, even inside a word."""
    return re.sub(r"(`[^`]*`)|_", lambda found: found[1] or r"\_", text)


def adapt_prose(text: str) -> str:
    text = re.sub(r"\[([^][]+)\]\(([^()\s]+)\)", unlink, text)
    text = re.sub(r"(?m)(^\|.*\n)+", table_to_list, text)
    text = re.sub(r"(?<![\w`*])([a-z][\w.-]+)(\([1-8]\))", r"**\1**\2", text)
    return re.sub(r"(?m)^(###?) (.*)", raise_heading, escape_underscores(text))


def adapt(markdown: str, others: list[str]) -> str:
    title, body = markdown.split("\n", 1)
    names, purpose = title.removeprefix("# ").split(": ", 1)
    if not body.lstrip().startswith("## "):
        body = f"## Description\n{body}"
    references = ", ".join("{}({})".format(*page.rsplit(".", 1)) for page in others)
    body += (f"\n## See also\n\n{references}\n\nThe pages named *.md* and the examples are in"
             " *share/doc/rdmad*, under */usr* or */usr/local*.\n")

    parts = re.split(r"(?ms)(^```.*?^```\n)", body)
    parts[::2] = map(adapt_prose, parts[::2])
    return f"# NAME\n\n{escape_underscores(names)} - {purpose}\n\n" + "".join(parts)


def polish(roff: str) -> str:
    """Literals are bold, and can be pasted: never hyphenated, and with ASCII's hyphens."""
    roff = re.sub(r"\\f(C|\(CB|\(CR)", r"\\fB", roff)
    roff = re.sub(r"(?m)^[^.].*", lambda line: re.sub(r"(?<!\\)-", r"\\-", line[0]), roff)
    roff = re.sub(r"(?m)^(\.S[HS])\n", r"\1 ", roff)
    # lowdown moves a definition up to its term, which fails at the top of a page.
    roff = re.sub(r'(?m)^\.LP\n(.*\n)(\.if . \\\n\.sp .*\n)+\.IP "" 5n\n', r".TP 3n\n\1", roff)
    roff = re.sub(r"(?m)^(\.S[HS] .*\n)\.LP\n", r"\1", roff)
    return re.sub(r"(?m)^\.TH .*\n", r"\g<0>.nr HY 0\n.nh\n.ds AD l\n.ad l\n", roff)


def main(page: str, version: str, *pages: str) -> None:
    name, section = page.rsplit(".", 1)
    metadata = {"title": name.upper(), "section": section, "source": f"rdmad {version}",
                "volume": VOLUMES[section]}
    markdown = adapt(sys.stdin.buffer.read().decode(), [other for other in pages if other != page])
    try:
        roff = subprocess.check_output(
            [*LOWDOWN, *(f"-M{key}={value}" for key, value in metadata.items())],
            input=markdown, encoding="utf-8")
    except FileNotFoundError:
        sys.exit("The manuals need lowdown. On Debian, 'make deps' installs what the build needs.")
    sys.stdout.buffer.write(polish(roff).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
